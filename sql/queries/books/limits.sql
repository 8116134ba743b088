select limit_name, max(abs(value) / book_limits.bound) as used
from book_limits
left join (select * from limit_usage where date = $day) using (universe, portfolio, limit_name)
where universe = $universe and portfolio = $portfolio
group by limit_name
order by limit_name
