select kind, is_excluded, count(*) as n_bars, count(distinct symbol) as n_symbols, max(date) as last_date
from data_issues
where universe = $universe
group by kind, is_excluded
order by last_date desc, kind, is_excluded
