-- When the last run that updated the universe started, as the journal writes it. Files seen since then are new.
select strftime(max(started_at), '%Y-%m-%d %H:%M:%S.%g') as started_at
from runs
join run_universes using (run_id)
where universe = $universe and run_universes.status = 'completed'
