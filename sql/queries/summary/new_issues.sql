-- A possible split stays news until the user decides it.
select kind, is_excluded, count(*) as n_bars, list(distinct symbol order by symbol) as symbols, max(date) as day
from history.data_issues
where universe = $universe and retired_run is null
    and (added_run = (select max(run_id) from runs) or kind = 'possible_split')
group by kind, is_excluded
order by kind, is_excluded
