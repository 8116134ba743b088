-- A backtest has a return on every day, and its account is never below zero.
select universe, strategy, date, net_return, nav
from portfolio_returns
where universe = $universe and date >= $since and (nav >= 0 and net_return >= -1) is not true
