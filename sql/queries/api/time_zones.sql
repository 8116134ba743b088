-- Every symbol's time zone, with the length of the year that the risk model of $day is annualised by.
select symbol, time_zone, coalesce(weeks.days_per_year, universes.days_per_year) as days_per_year
from symbols
join universes using (universe)
left join (select universe, days_per_year from trading_weeks where date = $day) as weeks using (universe)
where universe = $universe
