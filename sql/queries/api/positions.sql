-- A book has its weights on every day, and a strategy on the dates of risk_models.
select symbol, weight, benchmark_weight, true as is_book
from book_weights
where universe = $universe and portfolio = $portfolio and date = $day
union all
select symbol, weight, 0, false
from risk_by_symbol
anti join books using (universe, portfolio)
where universe = $universe and portfolio = $portfolio and date = $day
