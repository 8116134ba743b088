-- Simulated prices, and a universe that the settings end on a date, are not expected to move on.
with recent as (
    select universe, list_sort(max(date, $n_days)) as last_days from trading_days group by universe
)

select
    universe,
    last_day,
    stale_on,
    n_members,
    n_observed,
    last_days,
    -- A warehouse that is still in format 1 lacks these three columns.
    coalesce(json_extract(to_json(freshness), '$.n_on_holiday')::integer, 0) as n_on_holiday,
    coalesce(json_extract_string(to_json(run_universes), '$.checked_through')::date, last_day) as checked_through,
    coalesce(json_extract(to_json(run_universes), '$.n_closes_behind')::integer, 0) as n_closes_behind,
    case
        when is_simulated then 'simulated'
        when json_extract_string(settings, '$.end')::date < stale_on then 'its end date'
    end as why_fixed
from freshness
left join recent using (universe)
left join universes using (universe)
left join run_universes using (run_id, universe)
order by universe
