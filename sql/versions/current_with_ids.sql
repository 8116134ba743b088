select rowid, {columns} from history.{table} where retired_run is null and {scope} limit {limit}
