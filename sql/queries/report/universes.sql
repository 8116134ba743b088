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
    is_simulated
from freshness
left join universes using (universe)
order by n_members desc, universe
