-- Simulated prices, and a universe that the settings end on a date, are not expected to move on.
with recent as (
    select universe, list_sort(max(date, $n_days)) as last_days from trading_days group by universe
),

upcoming as (
    select universe, list(closed_on) as holidays from upcoming_holidays group by universe
)

select
    universe,
    last_day,
    stale_on,
    n_members + n_without_prices as n_members,
    n_observed,
    n_on_holiday,
    n_without_prices,
    last_days,
    coalesce(holidays, []) as holidays,
    greatest(checked_through, last_day) as checked_through,
    coalesce(freshness.n_closes_behind, 0) as n_closes_behind,
    case
        when is_simulated then 'simulated'
        when json_extract_string(settings, '$.end')::date < stale_on then 'its end date'
    end as why_fixed
from freshness
left join recent using (universe)
left join upcoming using (universe)
left join universes using (universe)
left join run_universes using (run_id, universe)
order by universe
