select symbol, name, weight, contribution, uncovered_reason
from risk_by_symbol
left join symbols using (universe, symbol)
where universe = $universe and portfolio = $portfolio and date = $day
order by abs(contribution) desc, symbol
