-- The first closes of companies that have taken over a ticker.
select symbol, date
from history.prices
where universe = $universe and retired_run is null and is_observed and total_return is null
qualify date > min(date) over (partition by symbol)
