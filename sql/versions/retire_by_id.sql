-- The scope only spares the scan the rest of the table.
update history.{table} set retired_run = {run_id} where {scope} and rowid in ({ids})
