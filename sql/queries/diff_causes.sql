-- What the runs after the earlier one, up to the later one, found.
select universe, cause, count(*) as n_runs, min(run_id) as first_run, min(dirty_from) as dirty_from
from (
    select universe, run_id, dirty_from, unnest(string_split(if(status = 'removed', status, causes), ', ')) as cause
    from run_universes
    where run_id > least($a, $b) and run_id <= greatest($a, $b)
)
group by universe, cause
order by universe, first_run, cause
