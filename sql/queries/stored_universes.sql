select universe, max(date) as last_day from trading_days group by universe order by universe
