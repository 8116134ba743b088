update history.{table} set retired_run = null where universe = $universe and retired_run = {run_id}
