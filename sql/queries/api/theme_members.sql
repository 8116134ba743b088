-- Those of the month's start.
select symbol, volatility
from risk_symbols
where universe = $universe and is_fitted and date between date_trunc('month', $day::date) and $day
qualify date = min(date) over ()
