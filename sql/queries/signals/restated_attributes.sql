-- The attributes of which this run has changed or withdrawn a stored number. The rows of a symbol that was dropped or
-- renamed do not count.
select distinct attribute
from history.attributes as old
where universe = $universe and retired_run = $run_id and value is not null and exists (
    select 1
    from history.attributes as remaining
    where remaining.universe = $universe and remaining.retired_run is null
        and remaining.symbol = old.symbol and remaining.attribute = old.attribute
)
