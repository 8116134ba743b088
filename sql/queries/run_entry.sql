-- A run as the journal spells it.
select
    run_id,
    started_at::varchar as started_at,
    as_of::varchar as as_of,
    code_version,
    status,
    settings,
    finished_at::varchar as finished_at,
    error
from runs
where run_id = $run_id
