-- Each symbol's last traded close, for one whose market has been shut for up to two weeks.
select symbol, arg_max(close, date) as price, arg_max(close * coalesce(fx_rate, 1), date) as converted
from history.prices
where universe = $universe and retired_run is null and is_observed and date between $day::date - 14 and $day
group by symbol
