-- The snapshots that are held on $since or later, with each position's return index on the snapshot's date.
-- Cash has a row too, so that a book of nothing else is a book.
with
snapshots as (
    select *, count(*) over by_book = 1 as is_only, coalesce(currency = $currency::varchar, true) as is_in_currency
    from book_snapshots
    where universe = $universe and applies_from is not null
    window by_book as (partition by portfolio)
    qualify applies_from >= coalesce(max(applies_from) filter (where applies_from <= $since) over by_book, applies_from)
),

positions as (
    select snapshots.*, kind, coalesce(underlying, symbol) as symbol, exposure
    from snapshots
    join book_positions using (universe, portfolio, date)
),

bars as (
    select symbol, date, return_index
    from prices
    where universe = $universe and is_observed and symbol in (select symbol from positions)
)

select
    portfolio,
    applies_from,
    positions.date,
    is_only and not is_dated as is_first_night,
    unit,
    -- A night that was kept while the universe had another currency has only its fractions left.
    case when is_in_currency then account_value end as account_value,
    case when is_in_currency then gross_value end as gross_value,
    is_of_gross,
    case when kind <> 'cash' then positions.symbol end as symbol,
    sum(exposure) as exposure,
    return_index
from positions
asof left join bars on positions.symbol = bars.symbol and positions.date >= bars.date and kind <> 'cash'
group by all
order by portfolio, applies_from, symbol
