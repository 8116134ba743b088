select strategy, count(*) as n_trades, sum(abs(trade_weight)) as turnover
from portfolio_trades
where universe = $universe and date = $day
group by strategy
order by strategy
