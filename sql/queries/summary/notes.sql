-- From the last run that computed anything, since a run with nothing new leaves the same steps skipped.
with steps as (
    select run_id, step, note, rowid as position from run_steps where universe = $universe
)

select note from steps
qualify run_id = max(run_id) over (partition by step) and note is not null
order by position
