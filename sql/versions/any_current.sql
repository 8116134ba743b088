select exists (select 1 from history.{table} where retired_run is null and {scope})
