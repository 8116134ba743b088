-- From each step's last run: its notes hold until it runs again.
with steps as (
    select run_id, step, note, rowid as position from run_steps where universe = $universe
)

select note from steps
qualify run_id = max(run_id) over (partition by step) and note is not null
order by position
