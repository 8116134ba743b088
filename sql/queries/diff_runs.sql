select run_id, settings, code_version from runs where run_id in (kept_run($a), kept_run($b))
