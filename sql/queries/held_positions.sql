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

wanted as (select distinct symbol, date from positions where kind <> 'cash'),

bars as not materialized (select symbol, date, return_index from prices where universe = $universe and is_observed),

same_day as (from bars semi join wanted using (symbol, date)),

-- Only the few that have no close on their day need a search of all history.
unmatched as (from wanted anti join same_day using (symbol, date)),

levels as (
    from same_day
    union all
    select symbol, unmatched.date, return_index
    from unmatched
    asof join (from bars semi join unmatched using (symbol)) as earlier using (symbol, date)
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
left join levels on case when kind <> 'cash' then positions.symbol end = levels.symbol and positions.date = levels.date
group by all
order by portfolio, applies_from, symbol
