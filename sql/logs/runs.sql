-- One row for each run. A failed run appears with the next release.
create table runs (
    run_id integer,
    started_at timestamp, -- When the run started, in UTC.
    finished_at timestamp, -- When it ended, in UTC; null if it was killed.
    status varchar, -- 'completed', 'partial' (a universe could not be read) or 'failed'.
    as_of date, -- The --as-of date; null for a run that took all the data there was.
    code_version varchar, -- Version of Eigenmart, with a digest of its code.
    settings varchar, -- The settings, defaults included, as JSON.
    error varchar, -- Why the run failed or was partial.
    is_kept boolean, -- Whether <table>_at(run_id) can show this run.
    primary key (run_id)
);

-- What each run found for each universe.
create table run_universes (
    run_id integer,
    universe varchar,
    status varchar, -- 'completed', 'failed' (its source could not be read, and its tables stayed as they were) or 'removed' (from the settings).
    dirty_from date, -- Earliest day whose inputs changed; null if none did.
    causes varchar, -- Why rows were recomputed, separated by commas: new days, corrected prices, membership, settings, ...
    settings varchar, -- The universe's settings, defaults included, as JSON.
    error varchar, -- Why the source could not be read.
    primary key (run_id, universe)
);

-- The time and the writes of each step of each run.
create table run_steps (
    run_id integer,
    universe varchar,
    step varchar, -- Name of the step: ingest, features, factors, clusters, coherence, portfolios, risk, ...
    seconds double, -- Wall-clock time, in seconds.
    rows_added bigint, -- Rows that the step added.
    rows_retired bigint, -- Rows that it replaced or removed.
    note varchar, -- What was skipped or capped on the latest day, and why; one line each.
    primary key (run_id, universe, step)
);
