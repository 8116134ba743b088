/* What should a strategy hold, and what does it trade at the next close? */
select universe, symbol, target_weight, held_weight, trade_weight, is_rebalance
from portfolios_today
where strategy = 'eigen'
order by universe, abs(target_weight) desc, symbol;
