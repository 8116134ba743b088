select
    universe,
    last_day,
    stale_on,
    finished_at::date >= stale_on as was_stale,
    status,
    error,
    n_members,
    n_observed,
    n_problems,
    benchmark,
    days_per_year,
    is_simulated,
    -- A warehouse that is still in format 1 lacks these two columns.
    coalesce(json_extract(to_json(freshness), '$.n_on_holiday')::integer, 0) as n_on_holiday,
    json_extract_string(to_json(universes), '$.currency') as currency
from freshness
left join universes using (universe)
order by n_members desc, universe
