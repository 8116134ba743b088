delete from history.{table} where universe = $universe and added_run = {run_id}
