select strategy, symbol, held_weight, target_weight, trade_weight
from portfolio_trades
where universe = $universe and date = $day
order by abs(trade_weight) desc, strategy, symbol
