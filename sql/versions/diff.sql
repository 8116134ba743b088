with versions as not materialized (
    select
        *,
        added_run <= $a and coalesce(retired_run > $a, true) as is_in_a,
        added_run <= $b and coalesce(retired_run > $b, true) as is_in_b
    from history.{table}
),

totals as (
    select
        coalesce(stored.universe, incoming.universe) as universe,
        count(*) filter (where stored.universe is null) as n_added,
        count(*) filter (where incoming.universe is null) as n_removed,
        count(*) filter (where stored.universe = incoming.universe) as n_changed,
        min({date}) as first_day,
        max({date}) as last_day,
        {gaps} as gaps
    from (select * from versions where is_in_a and not is_in_b) as stored
    full join (select * from versions where is_in_b and not is_in_a) as incoming on {same_key}
    where stored.universe is null or incoming.universe is null or not ({same_values})
    group by 1
)

select
    universe,
    n_added,
    n_removed,
    n_changed,
    first_day,
    last_day,
    list_max(gaps) as largest_change,
    list_extract({numbers}, list_position(gaps, largest_change)) as largest_column
from totals
order by universe
