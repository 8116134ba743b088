select date, symbol, case when $across_gaps or not spans_gap then total_return end as total_return
from trading_days
join symbols using (universe)
left join prices using (universe, date, symbol)
where universe = $universe
