insert into history.{table} ({columns}, added_run)
select {columns}, {run_id} from ({incoming})
