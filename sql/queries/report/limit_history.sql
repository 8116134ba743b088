-- Each limit's largest reading at every close on which something was measured. A book of cash alone reads 0.
with readings as (
    select limit_name, date, subject, value
    from limit_readings
    where universe = $universe and portfolio = $portfolio
    union all
    select limit_name, date, 'all' as subject, 0 as value
    from book_returns
    join book_limits using (universe, portfolio)
    where universe = $universe and portfolio = $portfolio and leverage = 0 and limit_name <> 'tracking_error'
)

select limit_name, date, first(value order by abs(value) desc, subject) as value
from readings
group by limit_name, date
order by limit_name, date
