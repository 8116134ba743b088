select 1
from history.{table}
where universe = $universe and retired_run is null and {in_range} and ({is_unsound})
limit 1
