/* Which closes did the latest run correct? The mirror keeps no history, so this one is for DuckDB only. */
select universe, symbol, date, was.close as old_close, now.close as new_close
from history.prices as was
join prices as now using (universe, symbol, date)
where was.retired_run = (select max(run_id) from runs) and was.close is distinct from now.close
order by universe, symbol, date;
