select strategy, min(date) as first_date, arg_max(nav, date) as nav
from portfolio_returns
where universe = $universe
group by strategy
order by strategy
