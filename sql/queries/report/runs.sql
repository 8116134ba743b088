select run_id, finished_at, code_version from runs where is_kept
