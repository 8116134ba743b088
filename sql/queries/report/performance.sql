-- A warehouse that is still in format 1 lacks the columns of the second select, which adds no row.
with records as (
    select * from performance
    where universe = $universe and period = 'all' and strategy in (select strategy from portfolio_returns)
    union all by name
    select
        null::bigint as incomplete_days,
        null::double as benchmark_annual_return,
        null::date as benchmark_first_date,
        null::date as benchmark_last_date,
        null::double as comparable_return,
        null::double as equal_weight_return
    where false
)

select * replace (
    coalesce(
        benchmark_annual_return, pow(1 + benchmark_return, $days_per_year / nullif(benchmark_days, 0)) - 1
    ) as benchmark_annual_return,
    coalesce(benchmark_first_date, first_date) as benchmark_first_date,
    coalesce(benchmark_last_date, last_date) as benchmark_last_date
)
from records
order by first_date, strategy
