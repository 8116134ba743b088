select {columns} from history.{table} where retired_run is null
