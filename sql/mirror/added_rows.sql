select {columns} from history.{table} where retired_run is null and added_run > {seen_run}
