-- The steps that each cause made run, after the earlier run and up to the later one.
select universe, cause, min(recomputed_from) as recomputed_from, list(step order by position) as steps
from (
    select universe, cause, step, min(recomputed_from) as recomputed_from, min(rowid) as position
    from run_causes
    where run_id > least($a, $b) and run_id <= greatest($a, $b)
    group by universe, cause, step
)
group by universe, cause
