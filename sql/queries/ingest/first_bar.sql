select min(date) as date
from history.prices
where universe = $universe and retired_run is null and symbol in (select unnest($symbols))
