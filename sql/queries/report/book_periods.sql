-- A book's return this month, this year and from its start, by kind of theme. Each day's parts count by the growth
-- before it (Frongello, 2002), so that they add up to the compounded return.
with spans (place, span, period, since) as (
    values
        (1, 'month', 'This month', date_trunc('month', $day::date)),
        (2, 'year', 'This year', date_trunc('year', $day::date)),
        (3, 'all', 'Whole record', date '0001-01-01')
),

parts as (
    select
        date,
        sum(contribution) filter (where kind = 'market') as market_part,
        sum(contribution) filter (where kind = 'asset') as asset_part,
        sum(contribution) filter (where kind = 'sector') as sector_part,
        sum(contribution) filter (where kind = 'style') as style_part,
        sum(contribution) filter (where kind = 'currency') as currency_part
    from attribution
    where universe = $universe and portfolio = $portfolio
    group by date
),

record as (
    select * from book_returns where universe = $universe and portfolio = $portfolio
),

days as (
    select *, coalesce(product(1 + total_return) over earlier, 1) as growth_before
    from record
    join spans on date >= since
    left join parts using (date)
    -- A day with no return stays in the period, since the benchmark moved on it.
    where total_return is not null or n_left_out > 0
    window earlier as (partition by span order by date rows between unbounded preceding and 1 preceding)
),

periods as (
    select
        place,
        span,
        period,
        min(date) as first_date,
        since > (select min(date) from record) as is_complete,
        product(1 + total_return order by date) - 1 as total_return,
        case when count(benchmark_return) = count(*) then product(1 + benchmark_return order by date) - 1 end
            as benchmark_return,
        sum(market_part * growth_before order by date) as market,
        sum(asset_part * growth_before order by date) as asset,
        sum(sector_part * growth_before order by date) as sector,
        sum(style_part * growth_before order by date) as style,
        sum(currency_part * growth_before order by date) as currency
    from days
    group by place, span, period, since
    having count(days.total_return) > 0
)

select
    *,
    total_return - market - coalesce(asset, 0) - coalesce(sector, 0) - coalesce(style, 0) - coalesce(currency, 0) as other
from periods
order by place
