-- The features on some days, with their positions in arrays.
select window_days, day_number, symbol_number, momentum, volatility, zscore
from features
join (select unnest($days::date[]) as date, unnest(range(len($days::date[])))::integer as day_number) using (date)
join (select unnest($symbols::varchar[]) as symbol, unnest(range(len($symbols::varchar[])))::integer as symbol_number) using (symbol)
where universe = $universe and date between $first_day and $last_day
