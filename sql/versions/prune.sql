delete from history.{table}
where retired_run is not null
    and not exists (select 1 from runs where is_kept and run_id >= added_run and run_id < retired_run)
