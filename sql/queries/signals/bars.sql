-- Observed bars, with open, high and low on the scale of the total-return index. A price outside the bar is missing.
select
    symbol,
    date,
    case when open > 0 and open between coalesce(low, open) and coalesce(high, open) then open / close * return_index end as open,
    case when high >= close then high / close * return_index end as high,
    case when low > 0 and low <= close then low / close * return_index end as low,
    traded_value * coalesce(fx_rate, 1) as dollar_volume
from history.prices
where universe = $universe and retired_run is null and is_observed and date >= $since and symbol between $first and $last
