-- The first day on which this run has given a bar another shape or traded value. A rescaling changes neither.
select min(date)
from (select * from history.prices where universe = $universe and retired_run = $run_id) as old
join (select * from history.prices where universe = $universe and added_run = $run_id) as new using (symbol, date)
where list_bool_or([
    coalesce(abs(pair[1] - pair[2]) > 1e-6 * abs(pair[1]), (pair[1] is null) <> (pair[2] is null))
    for pair in [
        [old.open / old.close, new.open / new.close],
        [old.high / old.close, new.high / new.close],
        [old.low / old.close, new.low / new.close],
        [old.traded_value, new.traded_value]
    ]
])
