select strategy, symbol, name, target_weight, held_weight
from portfolio_drift
left join symbols using (universe, symbol)
where universe = $universe and date = $day
order by strategy, abs(target_weight) desc, abs(held_weight) desc, symbol
