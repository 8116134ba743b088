-- The settings and code that last computed a universe.
select run_universes.settings, runs.code_version
from run_universes
join runs using (run_id)
where universe = $universe and run_universes.status = 'completed'
order by run_id desc
limit 1
