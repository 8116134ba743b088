-- One row for each symbol and kind, so that a long suspension does not fill the list.
select date, symbol, kind, detail, is_excluded
from data_issues
where universe = $universe
qualify date = max(date) over (partition by symbol, kind)
order by date desc, symbol, kind
