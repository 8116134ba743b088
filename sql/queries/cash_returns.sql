-- A symbol's return on each trading day, as what cash earns; null where it is unknown.
-- A fund of bills can stay at one price for weeks. The analyses leave such closes out, but here they are a return of 0.
with closes as (
    select
        date,
        case when is_observed then total_return else 0 end as total_return,
        lag(date) over (order by date) as previous_date
    from prices
    where universe = $universe and symbol = $symbol and (is_observed or abs(source_return) < 1e-6)
),

days as (
    select date from trading_days where universe = $universe
)

-- While its market is closed, as on a weekend among coins, it earns nothing, and its next close makes up for that.
-- A longer gap is missing data, and the move across it is the interest of no single day.
select
    days.date,
    case
        when days.date = closes.date and closes.date - previous_date <= $longest_closure + 1 then total_return
        when days.date - closes.date between 1 and $longest_closure then 0
    end as rate
from days
asof left join closes on days.date >= closes.date
order by days.date
