-- The run's id, or an error where the warehouse cannot show that run.
create or replace macro kept_run(wanted) as (
    select
        case
            when require_release('{release_id}') and count(*) = 1 then wanted
            else error(concat(
                'Run ', wanted, ' is unknown, failed or pruned. ',
                'These can be read: select run_id from runs where is_kept'
            ))
        end
    from main.runs as kept
    where kept.run_id = wanted and kept.is_kept
)
