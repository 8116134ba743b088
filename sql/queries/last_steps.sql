-- The settings and the code with which each step last ran.
select step, run_steps.settings, code_digest, code_version
from run_steps
left join runs using (run_id)
where universe = $universe
qualify run_id = max(run_id) over (partition by step)
