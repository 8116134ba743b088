-- Each member on its universe's last day, and why it has no usable close then.
with latest as (
    select universe, max(date) as date from trading_days group by universe
),

gone as (
    select distinct universe, symbol from delistings where back_on is null
)

select distinct
    universe,
    symbol,
    case
        when is_observed then 'observed'
        when symbols.symbol is null then 'unpriced'
        when gone.symbol is not null then 'delisted'
        when holidays.date is not null then 'on_holiday'
        else 'missing'
    end as state
from memberships
join latest using (universe)
left join symbols using (universe, symbol)
left join gone using (universe, symbol)
left join (select * from prices where date >= (select min(date) from latest)) using (universe, symbol, date)
left join holidays using (universe, time_zone, date)
where start_date <= date and (end_date is null or end_date > date)
order by universe, symbol
