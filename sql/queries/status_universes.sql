-- Simulated prices, and a universe that the settings end on a date, are not expected to move on.
select
    universe,
    last_day,
    stale_on,
    n_members,
    n_observed,
    case
        when is_simulated then 'simulated'
        when json_extract_string(settings, '$.end')::date < stale_on then 'its end date'
    end as why_fixed
from freshness
left join universes using (universe)
left join run_universes using (run_id, universe)
order by universe
