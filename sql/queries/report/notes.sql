-- From each step's last run: its notes hold until it runs again.
select note
from run_steps
where universe = $universe
qualify run_id = max(run_id) over (partition by step) and note is not null
order by step
