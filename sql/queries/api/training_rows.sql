select symbol, date, window_days, momentum, volatility, zscore, forward_return
from features
join targets using (universe, symbol, date)
join memberships using (universe, symbol)
where universe = $universe and horizon_days = $horizon and start_date <= date and (end_date is null or date < end_date)
