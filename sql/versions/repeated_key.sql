select {key}
from history.{table}
where universe = $universe and retired_run is null and {in_range}
group by {key}
having count(*) > 1
limit 1
