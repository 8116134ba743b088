select symbols, net_weight, contribution
from risk_trades
where universe = $universe and portfolio = $portfolio and date = $day
order by contribution desc, trade
