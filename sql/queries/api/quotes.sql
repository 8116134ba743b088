-- Every symbol's currency and sector on $day, and its last close by then in the universe's currency.
with closes as (
    select
        symbol,
        max(date) as closed_on,
        arg_max(close * coalesce(fx_rate, 1), date) as close,
        arg_max(return_index, date) as return_index
    from prices
    where universe = $universe and is_observed and date between $day::date - 400 and $day
    group by symbol
),

sectors as (
    select symbol, sector
    from sector_history
    where universe = $universe and start_date <= $day and (end_date is null or end_date > $day)
)

select symbol, currency, sector, closed_on, close, return_index
from (select symbol, currency from symbols where universe = $universe) as known
left join closes using (symbol)
left join sectors using (symbol)
order by symbol
