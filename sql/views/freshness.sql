-- How current each universe is. The data is fresh while current_date < stale_on.
create view freshness (
    universe,
    last_day, -- Its latest trading day; null if it has never been read.
    stale_on, -- The third day after that in the market's own week, not counting upcoming_holidays. By then a newer close is overdue.
    run_id, -- The latest run that published.
    finished_at, -- When that run ended, in UTC.
    status, -- 'completed', or 'failed' if that run could not update the universe.
    error, -- Why it could not.
    n_members, -- Members on last_day that have ever had a price.
    n_observed, -- Those of them with a usable close on last_day.
    n_problems, -- Symbols in symbol_problems.
    n_closes_behind, -- Closes that were due but missing when that run read the source; null if it failed.
    n_on_holiday, -- Members with no close on last_day because their market was closed.
    n_without_prices -- Members on last_day that have never had a price. They are not in n_members.
) as
with latest as (
    select universe, max(date) as date from trading_days group by universe
),

-- A run of version 0.1.0 has no trading_weeks.
weeks as (
    select
        universe,
        date,
        coalesce(
            weekdays, 'Mon Tue Wed Thu Fri' || case when universes.days_per_year < 300 then '' else ' Sat Sun' end
        ) as weekdays
    from latest
    join universes using (universe)
    left join trading_weeks using (universe, date)
),

days_ahead as (
    select universe, weekdays, date + n::integer as date from weeks cross join range(1, 43) as ahead (n)
),

overdue as (
    select universe, date as stale_on
    from days_ahead
    anti join (select universe, closed_on as date from upcoming_holidays) using (universe, date)
    where contains(weekdays, strftime(date, '%a'))
    qualify row_number() over (partition by universe order by date) = 3
),

last_reads as (
    select universe, run_id, runs.finished_at, run_universes.status, run_universes.error, n_closes_behind
    from run_universes
    join runs using (run_id)
    qualify run_id = max(run_id) over (partition by universe)
),

members as (
    select universe, symbol, time_zone, date, symbols.symbol is not null as has_prices
    from memberships
    left join symbols using (universe, symbol)
    join latest using (universe)
    where start_date <= date and (end_date is null or end_date > date)
),

observed as (
    select
        universe,
        count(*) filter (where has_prices) as n_members,
        count(*) filter (where not has_prices) as n_without_prices,
        count(*) filter (where is_observed) as n_observed,
        count(holidays.date) filter (where is_observed is not true) as n_on_holiday
    from members
    left join prices using (universe, symbol, date)
    left join holidays using (universe, time_zone, date)
    group by universe
),

problems as (
    select universe, count(distinct symbol) as n_problems from symbol_problems group by universe
)

select
    universe,
    date,
    stale_on,
    run_id,
    finished_at,
    status,
    error,
    coalesce(n_members, 0),
    coalesce(n_observed, 0),
    coalesce(n_problems, 0),
    n_closes_behind,
    coalesce(n_on_holiday, 0),
    coalesce(n_without_prices, 0)
from last_reads
left join latest using (universe)
left join overdue using (universe)
left join observed using (universe)
left join problems using (universe)
where status <> 'removed';
