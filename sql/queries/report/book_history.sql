-- Each day's return, beside the value at risk that was forecast for it at the close before.
select date, total_return, volatility, lag(value_at_risk) over (order by date) as value_at_risk
from book_returns
left join risk_forecasts using (universe, portfolio, date)
where universe = $universe and portfolio = $portfolio
order by date
