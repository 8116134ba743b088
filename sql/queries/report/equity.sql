select strategy, date, nav, benchmark_return
from portfolio_returns
where universe = $universe
order by strategy, date
