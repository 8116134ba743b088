select symbol, name, held_weight, target_weight, trade_weight
from portfolio_trades
left join symbols using (universe, symbol)
where universe = $universe and strategy = $strategy and date = $day
order by abs(trade_weight) desc, symbol
