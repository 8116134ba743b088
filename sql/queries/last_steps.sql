-- The settings and the code with which each step last ran.
select step, settings, code_digest
from run_steps
where universe = $universe
qualify run_id = max(run_id) over (partition by step)
