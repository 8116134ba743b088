/* How did each strategy do each year, after costs? */
select
    universe, strategy, period, total_return, benchmark_return, equal_weight_return, mean_leverage,
    volatility, return_over_volatility, case when has_cash_rate then sharpe end as sharpe,
    max_drawdown, uses_survivors, lowest_coverage
from performance
where period <> 'all'
order by universe, strategy, period;
