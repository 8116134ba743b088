select run_id from runs where is_kept order by run_id
