select universe, portfolio, date, kind, subject, description
from book_alerts
where (universe, date) in (select universe, max(date) from trading_days group by universe)
order by severity desc, universe, description
