-- The undecided possible splits of what the books held across them, and from $since also of what they hold now.
with snapshots as (
    select
        portfolio,
        date as snapshot_on,
        lead(applies_from) over (partition by portfolio order by applies_from) as replaced_on
    from book_snapshots
    where universe = $universe and applies_from is not null and portfolio in (select unnest($portfolios::varchar[]))
),

held as (
    select portfolio, date as snapshot_on, underlying as symbol
    from book_positions
    where universe = $universe and amount is distinct from 0
),

undecided as (
    select symbol, date from data_issues where universe = $universe and kind = 'possible_split'
)

select distinct portfolio, symbol, date
from undecided
join held using (symbol)
join snapshots using (portfolio, snapshot_on)
where (date > snapshot_on and date <= coalesce(replaced_on, date)) or (replaced_on is null and date >= $since)
order by portfolio, date desc, symbol
