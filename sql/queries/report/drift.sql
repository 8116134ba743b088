select strategy, symbol, target_weight, held_weight, drift
from portfolio_drift
where universe = $universe and date = $day
order by strategy, abs(target_weight) desc, abs(held_weight) desc, symbol
