update history.{table} set retired_run = {run_id} where retired_run is null and {scope}
