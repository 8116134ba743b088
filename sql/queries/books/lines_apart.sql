-- The cash, and the lines that are not modelled, largest first.
select kind, symbol, weight, value, notional
from book_positions
where universe = $universe and portfolio = $portfolio and date = $day and underlying is null and amount is distinct from 0
order by abs(coalesce(notional, value, weight)) desc, symbol
