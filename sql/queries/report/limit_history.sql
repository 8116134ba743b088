-- Each limit's largest reading at every close. A limit that was never measured has one row, with no date.
select
    limit_name,
    book_limits.bound,
    date,
    first(subject order by abs(usage.value) desc, subject) as subject,
    first(usage.value order by abs(usage.value) desc, subject) as value,
    max(abs(usage.value)) / book_limits.bound as used
from book_limits
left join (select * from limit_usage where universe = $universe and portfolio = $portfolio) as usage
    using (universe, portfolio, limit_name)
where universe = $universe and portfolio = $portfolio
group by limit_name, book_limits.bound, date
order by limit_name, date
