-- One pass over hashes is much cheaper than grouping by text. Equal hashes are only a reason to look closer.
select count(*) > count(distinct hash({key})), bool_or({is_unsound})
from history.{table}
where universe = $universe and retired_run is null and {in_range}
