select symbols, net_weight, contribution
from risk_trades
where universe = $universe and portfolio = 'holdings' and date = $day
order by contribution desc, trade
