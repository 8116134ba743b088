select kind, bool_or(is_excluded) as is_excluded, count(*) as n_bars, list(distinct symbol order by symbol) as symbols
from history.data_issues
where universe = $universe and retired_run is null and added_run = (select max(run_id) from runs)
group by kind
order by kind
