-- The lines that a book holds on each of some days, with each one's total-return index on its snapshot's date.
with snapshots as (
    select applies_from as day, date, is_of_gross, currency, if(is_of_gross, gross_value, account_value) as size
    from book_snapshots
    where universe = $universe and portfolio = $portfolio and applies_from is not null
),

lines as (
    select day, date, is_of_gross, currency, size, kind, symbol, underlying, shares, weight, exposure
    from (select unnest($days::date[]) as day)
    asof join snapshots using (day)
    join (select * from book_positions where universe = $universe and portfolio = $portfolio) using (date)
),

levels as (
    select symbol as underlying, date, return_index as level_then
    from history.prices
    where universe = $universe and retired_run is null and is_observed and symbol in (select underlying from lines)
)

select lines.*, level_then from lines asof left join levels using (underlying, date) order by day, symbol, kind
