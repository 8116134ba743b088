-- Each target beside what the backtest holds at that close.
create view portfolio_drift (
    universe,
    strategy,
    date,
    symbol,
    target_weight, -- The target decided at this close; 0 for a holding that it no longer has.
    held_weight, -- What the backtest holds at this close.
    drift, -- Held less target.
    is_rebalance -- Whether the backtest trades to this target, at the next close.
) as
with decisions as (
    select universe, strategy, date, bool_or(is_rebalance) as is_traded
    from portfolio_weights
    group by universe, strategy, date
),

both_sides as (
    select universe, strategy, date, symbol, weight as target, 0 as held from portfolio_weights
    union all
    select universe, strategy, date, symbol, 0 as target, weight as held from portfolio_positions
)

select universe, strategy, date, symbol, sum(target), sum(held), sum(held) - sum(target), is_traded
from both_sides
join decisions using (universe, strategy, date)
group by universe, strategy, date, symbol, is_traded;

-- The orders decided on rebalance days. The backtest fills them at the next close, after one more day's drift.
create view portfolio_trades (
    universe,
    strategy,
    date,
    symbol,
    held_weight, -- What the backtest holds at this close.
    target_weight, -- What it is to hold.
    trade_weight -- Target less held, as a fraction of the account: positive to buy, negative to sell.
) as
with ruined as (
    select universe, strategy, date from portfolio_returns where is_ruined
)

select universe, strategy, date, symbol, held_weight, target_weight, -drift
from portfolio_drift
anti join ruined using (universe, strategy, date)
where is_rebalance and drift <> 0;

-- Each strategy's record after costs, overall and by calendar year, beside the benchmark's on the same days.
-- A benchmark's move across a gap counts in its return and drawdown, and in no daily statistic.
create view performance (
    universe,
    strategy,
    period, -- 'all', or a year.
    first_date, -- First day of the period.
    last_date, -- Last day of the period, or the day of ruin.
    n_days, -- Trading days in it.
    total_return, -- Compounded return over the period, as a fraction.
    annual_return, -- The same as a compound yearly rate.
    volatility, -- Standard deviation of daily returns, annualised.
    sharpe, -- Mean over standard deviation of daily returns, annualised, with no risk-free rate.
    max_drawdown, -- Deepest fall from a peak within the period, as a negative fraction.
    annual_turnover, -- Bought plus sold in a year, as a multiple of the account.
    mean_leverage, -- Mean of long plus short positions, as a multiple of the account.
    benchmark_days, -- Days on which the benchmark has a return. Fewer than n_days if it starts late, stops or has gaps.
    benchmark_return, -- The benchmark's compounded return over those days.
    benchmark_volatility, -- Its volatility, annualised.
    benchmark_sharpe, -- Its Sharpe ratio.
    benchmark_max_drawdown, -- Its deepest fall.
    active_return, -- Mean daily return less the benchmark's, annualised.
    tracking_error, -- Standard deviation of that difference, annualised.
    information_ratio, -- Active return over tracking error.
    beta, -- Slope of the strategy's daily returns on the benchmark's.
    is_ruined, -- Whether the account reached zero in the period.
    uses_survivors -- True with no record of past members: the backtest holds only today's survivors, which flatters it.
) as
with living as (
    select
        *,
        case when lag(benchmark_return, 1, 0) over by_date is not null then benchmark_return end as benchmark_daily
    from portfolio_returns
    where not is_ruined or net_return <> 0
    window by_date as (partition by universe, strategy order by date)
),

periods as (
    select *, 'all' as period from living
    union all
    select *, year(date)::varchar as period from living
),

compounded as (
    select
        *,
        product(1 + net_return) over so_far as growth,
        product(1 + benchmark_return) over so_far as benchmark_growth
    from periods
    window so_far as (partition by universe, strategy, period order by date)
),

drawdowns as (
    select
        *,
        growth / greatest(1, max(growth) over so_far) - 1 as drawdown,
        benchmark_growth / greatest(1, max(benchmark_growth) over so_far) - 1 as benchmark_drawdown,
        net_return - benchmark_daily as active
    from compounded
    window so_far as (partition by universe, strategy, period order by date)
),

years as (
    select universe, days_per_year from universes
)

select
    universe,
    strategy,
    period,
    min(date),
    max(date),
    count(*),
    arg_max(growth, date) - 1,
    pow(arg_max(growth, date), days_per_year / count(*)) - 1,
    stddev_samp(net_return) * sqrt(days_per_year),
    avg(net_return) / nullif(stddev_samp(net_return), 0) * sqrt(days_per_year),
    min(drawdown),
    avg(turnover) * days_per_year,
    avg(leverage),
    count(benchmark_return),
    arg_max(benchmark_growth, date) - 1,
    stddev_samp(benchmark_daily) * sqrt(days_per_year),
    avg(benchmark_daily) / nullif(stddev_samp(benchmark_daily), 0) * sqrt(days_per_year),
    min(benchmark_drawdown),
    avg(active) * days_per_year,
    stddev_samp(active) * sqrt(days_per_year),
    avg(active) / nullif(stddev_samp(active), 0) * sqrt(days_per_year),
    covar_samp(net_return, benchmark_daily) / nullif(var_samp(benchmark_daily), 0),
    bool_or(is_ruined),
    bool_or(uses_survivors)
from drawdowns
join years using (universe)
group by universe, strategy, period, days_per_year;
