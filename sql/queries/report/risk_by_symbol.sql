select symbol, weight, contribution, uncovered_reason
from risk_by_symbol
where universe = $universe and portfolio = $portfolio and date = $day
order by abs(contribution) desc, symbol
