select run_id, finished_at, code_version from runs where run_id = $run
