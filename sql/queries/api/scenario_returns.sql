select scenario, symbol, total_return, is_estimated
from scenario_returns
where universe = $universe and date = $day
order by scenario
