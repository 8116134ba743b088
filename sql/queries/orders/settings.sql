-- Those with which each universe was last updated.
select universe, arg_max(settings, run_id)
from run_universes
semi join universes using (universe)
where status = 'completed'
group by universe
order by universe
