-- The lines of the snapshot that a book holds on $day and of every later one, each with its return index on that date.
with snapshots as (
    select date, applies_from, is_dated, unit, is_of_gross
    from book_snapshots
    where universe = $universe and portfolio = $portfolio and applies_from is not null
    qualify applies_from >= coalesce(max(applies_from) filter (where applies_from <= $day) over (), applies_from)
),

failures as (
    select date from book_checks where universe = $universe and portfolio = $portfolio and not is_passed
),

lines as (
    select snapshots.*, date not in (from failures) as is_sound, kind, symbol, underlying, shares, amount, weight
    from snapshots
    join (select * from book_positions where universe = $universe and portfolio = $portfolio) as positions using (date)
),

bars as (
    select symbol as underlying, date, return_index
    from history.prices
    where universe = $universe and retired_run is null and is_observed and symbol in (select underlying from lines)
)

select lines.*, return_index as level
from lines
asof left join bars using (underlying, date)
order by applies_from, symbol, kind
