-- How current each universe is. The data is fresh while current_date < stale_on.
create view freshness (
    universe,
    last_day, -- Its latest trading day; null if it has never been read.
    stale_on, -- The third trading day after that, holidays counted. By then a newer close is overdue.
    run_id, -- The latest run that published.
    finished_at, -- When that run ended, in UTC.
    status, -- 'completed', or 'failed' if that run could not read the universe's source.
    error, -- Why it could not.
    n_members, -- Members on last_day that have ever had a price.
    n_observed, -- Those of them with a usable close on last_day.
    n_problems -- Symbols in symbol_problems.
) as
with latest as (
    select universe, max(date) as date from trading_days group by universe
),

last_reads as (
    select universe, run_id, runs.finished_at, run_universes.status, run_universes.error
    from run_universes
    join runs using (run_id)
    qualify run_id = max(run_id) over (partition by universe)
),

members as (
    select universe, symbol, date
    from memberships
    join symbols using (universe, symbol)
    join latest using (universe)
    where start_date <= date and (end_date is null or end_date > date)
),

coverage as (
    select universe, count(*) as n_members, count(*) filter (where is_observed) as n_observed
    from members
    left join prices using (universe, symbol, date)
    group by universe
),

problems as (
    select universe, count(distinct symbol) as n_problems from symbol_problems group by universe
)

select
    universe,
    date,
    date + case when days_per_year < 300 and isodow(date) between 3 and 5 then 5 else 3 end,
    run_id,
    finished_at,
    status,
    error,
    coalesce(n_members, 0),
    coalesce(n_observed, 0),
    coalesce(n_problems, 0)
from last_reads
left join latest using (universe)
left join universes using (universe)
left join coverage using (universe)
left join problems using (universe)
where status <> 'removed';
