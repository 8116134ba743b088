select run_id, finished_at, status, as_of, code_version, error from runs where run_id = $run
