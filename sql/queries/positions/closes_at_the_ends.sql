-- Each symbol's first and last closes, which show whether the source rounds the closes that it restates.
select symbol, list_concat(arg_min(close, date, 20), list_reverse(arg_max(close, date, 4))) as closes
from prices
where universe = $universe and close > 0
group by symbol
