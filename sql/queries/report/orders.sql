select
    symbol,
    name,
    if(shares > 0, 'buy', 'sell') as side,
    shares,
    price,
    orders.currency,
    value,
    cost,
    held_shares,
    weight_before,
    weight_after
from orders
left join symbols using (universe, symbol)
where universe = $universe and portfolio = $portfolio and date = $day
order by abs(value) desc, symbol
