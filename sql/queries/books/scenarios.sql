select scenario, total_return, estimated_weight, uncovered_weight
from stress_results
where universe = $universe and portfolio = $portfolio and date = $day
order by total_return, scenario
