select symbol, arg_max(return_index, date) as return_index
from history.prices
where universe = $universe
    and retired_run is null
    and date < $before
    and is_observed
    and symbol in (select unnest($symbols))
group by symbol
