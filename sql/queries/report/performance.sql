select
    strategy,
    first_date,
    annual_return,
    volatility,
    sharpe,
    max_drawdown,
    annual_turnover,
    pow(1 + benchmark_return, $days_per_year / nullif(benchmark_days, 0)) - 1 as benchmark_annual_return,
    benchmark_volatility,
    benchmark_sharpe,
    benchmark_max_drawdown,
    is_ruined
from performance
where universe = $universe and period = 'all'
order by first_date, strategy
