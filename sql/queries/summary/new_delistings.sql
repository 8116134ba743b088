select symbol, gone_on
from history.delistings
where universe = $universe and retired_run is null and back_on is null and added_run = (select max(run_id) from runs)
order by gone_on desc, symbol
