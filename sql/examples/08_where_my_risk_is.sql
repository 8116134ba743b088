/* Which of my holdings carry the risk? Needs `holdings` in the universe's settings. */
select universe, symbol, weight, contribution, contribution / nullif(volatility, 0) as share_of_risk, uncovered_reason
from risk_by_symbol
join risk_forecasts using (universe, portfolio, date)
join freshness using (universe)
where portfolio = 'holdings' and date = last_day
order by universe, contribution desc nulls last;
