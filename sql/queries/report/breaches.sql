select universe, portfolio, kind, started_on, severity, description
from book_alerts
where (universe, date) in (select universe, max(date) from trading_days group by universe)
order by severity desc, universe, description
