/* Which of my holdings carry the risk? Needs `holdings` in the universe's settings. */
select
    universe,
    symbol,
    weight,
    contribution,
    contribution / nullif(volatility, 0) as share_of_risk,
    uncovered_reason,
    portfolio,
    is_of_gross
from risk_by_symbol
join risk_forecasts using (universe, portfolio, date)
join books using (universe, portfolio)
join freshness using (universe)
where date = last_day
order by universe, portfolio, contribution desc nulls last;
