select "{column}", min({day})
from history.{table}
where universe = $universe and (added_run = {run_id} or retired_run = {run_id})
group by 1
