/* Is the data fresh, and does every member have a close? */
select universe, last_day, current_date < stale_on as is_fresh, status, n_members - n_observed as n_missing, n_problems
from freshness
order by universe;
