-- The lines that a book holds on each of some days, with each one's close on its snapshot's date.
with snapshots as (
    select
        applies_from as day,
        date,
        changed_on,
        is_dated,
        is_of_gross,
        currency,
        if(is_of_gross, gross_value, account_value) as size,
        is_of_gross or (account_value_source = 'nav' and unit <> 'weight') as is_size_assumed
    from book_snapshots
    where universe = $universe and portfolio = $portfolio and applies_from is not null
),

lines as (
    select
        snapshots.* replace (days.day as day),
        kind,
        symbol,
        underlying,
        written_on,
        expiry,
        is_delta_estimated,
        shares,
        amount,
        weight,
        exposure,
        notional
    from (select unnest($days::date[]) as day) as days
    asof join snapshots on days.day >= snapshots.day
    join (select * from book_positions where universe = $universe and portfolio = $portfolio) using (date)
),

bars as (
    select symbol as underlying, date, is_observed, return_index, close * coalesce(fx_rate, 1) as close
    from history.prices
    where universe = $universe and retired_run is null and symbol in (select underlying from lines)
)

select lines.*, return_index as level_then, close as close_then
from lines
asof left join (select underlying, date, return_index, close from bars where is_observed) using (underlying, date)
order by day, symbol, kind
