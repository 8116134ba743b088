-- A portfolio's risk by factor sums to its forecast volatility.
select universe, portfolio, date, volatility, sum(contribution) as total
from risk_by_factor
join risk_forecasts using (universe, portfolio, date)
where universe = $universe and date >= $since
group by universe, portfolio, date, volatility
having abs(total - volatility) > 1e-6 * (1 + volatility)
