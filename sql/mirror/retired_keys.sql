select {key} from history.{table} where added_run <= {seen_run} and retired_run > {seen_run}
