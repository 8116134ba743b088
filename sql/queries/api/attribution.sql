-- The daily parts of the returns after $start up to $end, linked as by Frongello (2002), so that they add up to the
-- compounded return, and the active ones to that less the benchmark's.
with parts as (
    select date, kind, theme as name, contribution, active_contribution
    from attribution
    where universe = $universe and portfolio = $portfolio and date > $start and date <= $end and not $by_symbol
    union all
    select date, 'symbol', symbol, contribution, active_contribution
    from attribution_by_symbol
    where universe = $universe and portfolio = $portfolio and date > $start and date <= $end and $by_symbol
),

days as (
    select date, 1 + sum(contribution) as growth, growth - sum(active_contribution) as benchmark_growth
    from parts
    group by date
),

scales as (
    select
        date,
        coalesce(product(growth) over (order by date rows between unbounded preceding and 1 preceding), 1) as before,
        coalesce(product(benchmark_growth) over (order by date rows between 1 following and unbounded following), 1)
            as after,
        -- Null unless every day has a benchmark.
        case when count(benchmark_growth) over () = count(*) over () then 1 end as has_benchmark
    from days
)

select
    kind,
    name,
    sum(contribution * before) as contribution,
    sum(active_contribution * before * after * has_benchmark) as active_contribution,
    min(min(date)) over () as first_date
from parts
join scales using (date)
group by kind, name
order by abs(sum(parts.contribution * before)) desc, name
