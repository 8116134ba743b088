-- Some signals on some days, with their positions in arrays.
select signal_number, day_number, symbol_number, value
from signals
join (select unnest($days::date[]) as date, unnest(range(len($days::date[])))::integer as day_number) using (date)
join (select unnest($symbols::varchar[]) as symbol, unnest(range(len($symbols::varchar[])))::integer as symbol_number) using (symbol)
join (select unnest($names::varchar[]) as signal, unnest(range(len($names::varchar[])))::integer as signal_number) using (signal)
where universe = $universe and date between $first_day and $last_day
