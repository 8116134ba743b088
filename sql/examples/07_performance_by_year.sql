/* How did each strategy do each year, after costs? */
select universe, strategy, period, total_return, benchmark_return, volatility, sharpe, max_drawdown, uses_survivors
from performance
where period <> 'all'
order by universe, strategy, period;
