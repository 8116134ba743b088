select distinct date
from portfolio_weights
where universe = $universe and strategy = $strategy and is_rebalance and date >= $since
order by date
