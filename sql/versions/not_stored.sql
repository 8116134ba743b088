select {columns}
from ({incoming}) as incoming
anti join (select * from history.{table} where retired_run is null and {scope}) as stored on {same_key}
