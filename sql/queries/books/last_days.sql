-- The last day of each universe that has a book with limits.
select universe, max(date) as last_day
from trading_days
semi join book_limits using (universe)
group by universe
order by universe
