-- The books, and the strategies that have a forecast.
select universe, portfolio, true as is_book from books
union all
select distinct universe, portfolio, false from risk_forecasts anti join books using (universe, portfolio)
order by universe, portfolio
