select {columns}
from history.{table}
where added_run <= kept_run(at_run) and (retired_run is null or retired_run > at_run)
