-- Each limit's largest reading at every close on which something was measured.
select limit_name, date, first(value order by abs(value) desc, subject) as value
from limit_usage
where universe = $universe and portfolio = $portfolio and limit_usage.value is not null
group by limit_name, date
order by limit_name, date
