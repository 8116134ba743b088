-- The rebalance days on which a strategy had a target.
select distinct date
from portfolio_weights
where universe = $universe and strategy = $strategy and is_rebalance
order by date
