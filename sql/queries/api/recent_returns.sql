-- As the analyses see them, for the last $n_days trading days up to $day.
with days as (
    select date from trading_days where universe = $universe and date <= $day order by date desc limit $n_days
)

select date, symbol, case when not spans_gap then total_return end as total_return
from days
cross join (select symbol from symbols where universe = $universe) as known
left join (select * from prices where universe = $universe) as bars using (date, symbol)
