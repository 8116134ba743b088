-- How current each universe was when the run ended, the largest first.
with builds as (
    select universe, arg_max(settings, run_id) as settings, max(checked_through) as checked_through
    from run_universes
    where status = 'completed'
    group by universe
),

weeks as (
    select universe, date as last_day, weekdays from trading_weeks
)

select
    universe,
    last_day,
    freshness.status,
    freshness.error,
    n_closes_behind,
    coalesce(runs.as_of, freshness.finished_at::date) >= stale_on as was_stale,
    -- Simulated prices, and a universe that the settings end on a date, get no new closes.
    not is_simulated and coalesce((builds.settings ->> '$.end')::date >= stale_on, true) as is_expected_to_move,
    (
        select min(day)
        from (select greatest(last_day, checked_through) + n::integer as day from range(1, 43) as ahead (n))
        where contains(coalesce(weekdays, 'Mon Tue Wed Thu Fri'), strftime(day, '%a'))
            and day not in (select closed_on from upcoming_holidays as upcoming where upcoming.universe = freshness.universe)
    ) as next_close,
    benchmark,
    days_per_year,
    is_simulated,
    currency
from freshness
join runs using (run_id)
left join universes using (universe)
left join builds using (universe)
left join weeks using (universe, last_day)
order by n_members desc, universe
