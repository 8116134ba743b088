update history.{table} as stored
set retired_run = {run_id}
where retired_run is null
    and {scope}
    and not exists (select 1 from ({incoming}) as incoming where {same_key} and {same_values})
