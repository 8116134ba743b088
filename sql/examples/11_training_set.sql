/* Features beside the return that followed, for the symbols that were members on each day and traded at both ends. */
select universe, symbol, date, momentum, volatility, zscore, forward_return
from features
join targets using (universe, symbol, date)
join memberships using (universe, symbol)
where window_days = 21
    and horizon_days = 5
    and start_date <= date
    and (end_date is null or date < end_date)
    and momentum is not null
order by universe, symbol, date;
