-- One row for each run. A failed run, and what failed after a run had published, appear with the next release.
create table runs (
    run_id integer,
    started_at timestamp, -- When the run started, in UTC.
    finished_at timestamp, -- When it ended, in UTC; null if it was killed.
    status varchar, -- 'completed', 'partial' (it published, but a part failed or data was lost) or 'failed'.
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
    status varchar, -- 'completed', 'failed' (a step or a check failed, and its tables stayed as they were) or 'removed' (from the settings).
    dirty_from date, -- Earliest day whose inputs changed; null if none did.
    causes varchar, -- Why rows were recomputed, separated by commas: new days, corrected prices, membership, settings, ...
    settings varchar, -- The universe's settings, defaults included, as JSON.
    error varchar, -- What failed, and why.
    checked_through date, -- The last day whose close was due when the source was read; null if the universe failed or is simulated.
    n_closes_behind integer, -- Closes up to that day that are later than its last trading day. None is due on a day in upcoming_holidays.
    primary key (run_id, universe)
);

-- The steps that each run needed, with their time and their writes. A universe that failed has no rows.
create table run_steps (
    run_id integer,
    universe varchar,
    step varchar, -- Name of the step: ingest, features, factors, clusters, coherence, portfolios, risk, ...
    seconds double, -- Wall-clock time, in seconds.
    rows_added bigint, -- Rows that the step added.
    rows_retired bigint, -- Rows that it replaced or removed.
    note varchar, -- What was skipped or capped on the latest day, and why; one line each.
    settings varchar, -- The settings that its results depend on, as JSON.
    code_digest varchar, -- Digest of the code that they depend on. It is recomputed in full when this or settings changes.
    primary key (run_id, universe, step)
);

-- Why each step ran, and how far back each cause made it go.
create table run_causes (
    run_id integer,
    universe varchar,
    step varchar, -- As in run_steps.
    cause varchar, -- As in run_universes.causes. A step inherits the causes of the changes to the tables that it reads.
    recomputed_from date, -- First day that it recomputed for this cause.
    primary key (run_id, universe, step, cause)
);
