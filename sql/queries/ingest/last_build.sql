select run_id, settings, checked_through
from run_universes
where universe = $universe and status = 'completed'
order by run_id desc
limit 1
