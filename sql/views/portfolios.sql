-- Each target beside what the backtest holds at that close.
create view portfolio_drift (
    universe,
    strategy,
    date,
    symbol,
    target_weight, -- The target decided at this close; 0 for a holding that it no longer has.
    held_weight, -- What the backtest holds at this close.
    drift, -- Held less target; 0 where they differ only by rounding, which is up to 1e-9.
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

select
    universe,
    strategy,
    date,
    symbol,
    sum(target) as target_weight,
    sum(held) as held_weight,
    case when abs(held_weight - target_weight) > 1e-9 then held_weight - target_weight else 0 end as drift,
    is_traded as is_rebalance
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

-- Each strategy's record after costs and each book's, overall and by calendar year, beside its benchmark's on the same days.
-- A benchmark's move across a gap counts in its return and drawdown, and in no daily statistic.
-- So does a book's, after a day on which none of its positions had a close.
create view performance (
    universe,
    strategy, -- The name of a strategy or a book.
    period, -- 'all', or a year.
    first_date, -- First day of the period.
    last_date, -- Last day of the period, or the day of ruin.
    n_days, -- Trading days in it.
    total_return, -- Compounded return over the period, as a fraction.
    annual_return, -- The same as a compound yearly rate.
    volatility, -- Standard deviation of daily returns, annualised.
    sharpe, -- The Sharpe ratio: the mean daily return above cash over the standard deviation of the returns, annualised, on the days that have a cash rate. Unless has_cash_rate, it is only return_over_volatility, and no Sharpe ratio.
    max_drawdown, -- Deepest fall from a peak within the period, as a negative fraction.
    annual_turnover, -- Bought plus sold in a year, as a multiple of the account.
    mean_leverage, -- Mean of long plus short positions, as a multiple of the account.
    benchmark_days, -- Days on which the benchmark has a return. Fewer than n_days if it starts late, stops or has gaps.
    benchmark_return, -- The benchmark's compounded return over those days.
    benchmark_volatility, -- Its volatility, annualised.
    benchmark_sharpe, -- The same figure as sharpe for the benchmark, and so a Sharpe ratio only if has_cash_rate. Null for cash.
    benchmark_max_drawdown, -- Its deepest fall.
    active_return, -- Mean daily return less the benchmark's, annualised.
    tracking_error, -- Standard deviation of that difference, annualised.
    information_ratio, -- Active return over tracking error.
    beta, -- Slope of the strategy's daily returns on the benchmark's; null if the benchmark is cash.
    is_ruined, -- Whether the account reached zero in the period.
    uses_survivors, -- True if coverage is incomplete on any of these days, or with no record of past members. That flatters the record.
    incomplete_days, -- Days on which under 98% of the members have prices.
    last_incomplete_on, -- The last of them.
    lowest_coverage, -- The smallest fraction of the members that have prices on one day.
    lowest_coverage_on, -- The first day on which it is that low.
    benchmark_annual_return, -- benchmark_return as a compound yearly rate.
    benchmark_first_date, -- First day on which the benchmark has a return.
    benchmark_last_date, -- Last such day.
    comparable_return, -- The strategy's return between those two days: total_return, unless the benchmark starts late or stops.
    equal_weight_return, -- The return of the strategy equal over the period, as a yardstick; null unless it ran throughout.
    days_per_year, -- What the period is annualised by: its trading days over its length in years.
    is_book, -- Whether it is one of your books. Their returns are those of their positions at each close, with no costs.
    is_of_gross, -- True if a book's net value is unknown on any of these days, so that returns are on its gross value.
    return_over_volatility, -- Mean over standard deviation of daily returns, annualised, with no interest taken off.
    has_cash_rate, -- Whether portfolios.cash_rate is set and not 0, which makes sharpe a Sharpe ratio.
    cash_rate_days, -- Days that have a cash rate. If they are fewer than n_days, sharpe is of those days alone, and null with none.
    benchmark, -- The name of what it is measured against: a symbol, a strategy, a book or 'cash'; null without one.
    benchmark_kind -- The kind in strategy_benchmarks, or 'universe' for a strategy that has the universe's benchmark. Null for a book.
) as
with daily as (
    select
        portfolio_returns.*,
        coalesce(strategy_benchmarks.benchmark, universes.benchmark) as benchmark,
        coalesce(strategy_benchmarks.kind, 'universe') as benchmark_kind,
        false as is_book,
        false as is_of_gross,
        1 as financed
    from portfolio_returns
    join universes using (universe)
    left join strategy_benchmarks using (universe, strategy)
    union all by name
    select
        universe,
        portfolio as strategy,
        date,
        case when total_return < -1 then -1 else total_return end as net_return,
        turnover,
        leverage,
        benchmark,
        benchmark_return,
        coalesce(total_return <= -1, false) as is_ruined,
        false as uses_survivors,
        true as is_book,
        is_of_gross,
        -- A book's return has no interest in it, so the rate is charged only on what it has invested.
        lag(net_weight) over (partition by universe, portfolio order by date) as financed
    from book_returns
    -- A day with no return stays in the record, since the benchmark moved on it.
    qualify total_return is not null or n_left_out > 0
),

records as (
    select
        *,
        case when lag(benchmark_return, 1, 0) over by_date is not null then benchmark_return end as benchmark_daily,
        case when lag(net_return, 1, 0) over by_date is not null then net_return end as net_daily,
        row_number() over by_date = 1 and not is_book as is_first_trade
    from daily
    where not is_ruined or net_return <> 0
    window by_date as (partition by universe, strategy order by date)
),

equal_weight as (
    select universe, date, net_return, is_first_trade from records where strategy = 'equal'
),

with_cash_rate as (
    select distinct universe from cash_rates
),

living as (
    select
        records.*,
        -- A strategy is bought at its first close, so the yardstick's move up to that close is no part of it.
        case
            when records.is_first_trade and not equal_weight.is_first_trade then 0 else equal_weight.net_return
        end as equal_return,
        -- A run of version 0.1.0 has no trading_weeks.
        1 / coalesce(trading_weeks.days_per_year, universes.days_per_year) as years,
        case when not is_book then n_priced / nullif(n_members, 0) end as priced_share,
        is_incomplete and not is_book as is_incomplete,
        with_cash_rate.universe is not null as has_cash_rate,
        -- The cash rate is null where it is unknown. A strategy starts at its first close, so that day has no interest.
        case when has_cash_rate then cash_rates.rate * (not records.is_first_trade)::integer else 0 end as cash_rate
    from records
    join universes using (universe)
    left join trading_weeks using (universe, date)
    left join with_cash_rate using (universe)
    left join cash_rates using (universe, date)
    left join coverage using (universe, date)
    left join equal_weight using (universe, date)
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
        product(1 + benchmark_return) over so_far as benchmark_growth,
        round(1 / avg(years) over whole, 6) as days_per_year,
        min(date) filter (where benchmark_return is not null) over whole as benchmark_from,
        max(date) filter (where benchmark_return is not null) over whole as benchmark_until
    from periods
    window
        whole as (partition by universe, strategy, period),
        so_far as (partition by universe, strategy, period order by date)
),

drawdowns as (
    select
        *,
        growth / greatest(1, max(growth) over so_far) - 1 as drawdown,
        benchmark_growth / greatest(1, max(benchmark_growth) over so_far) - 1 as benchmark_drawdown,
        net_daily - benchmark_daily as active,
        -- Cash barely moves, so a ratio to its variance would be noise.
        case when benchmark_kind is distinct from 'cash' then benchmark_daily end as risky_benchmark_daily,
        date between benchmark_from and benchmark_until as has_benchmark
    from compounded
    window so_far as (partition by universe, strategy, period order by date)
)

select
    universe,
    strategy,
    period,
    min(date) as first_date,
    max(date) as last_date,
    count(*) as n_days,
    arg_max(growth, date) - 1 as total_return,
    pow(arg_max(growth, date), days_per_year / count(*)) - 1 as annual_return,
    stddev_samp(net_daily) * sqrt(days_per_year) as volatility,
    avg(net_daily - coalesce(financed, 0) * cash_rate)
        / nullif(stddev_samp(net_daily) filter (where cash_rate is not null), 0) * sqrt(days_per_year) as sharpe,
    min(drawdown) as max_drawdown,
    avg(turnover) * days_per_year as annual_turnover,
    avg(leverage) as mean_leverage,
    count(benchmark_return) as benchmark_days,
    arg_max(benchmark_growth, date) - 1 as benchmark_return,
    stddev_samp(benchmark_daily) * sqrt(days_per_year) as benchmark_volatility,
    avg(benchmark_daily - cash_rate)
        / nullif(stddev_samp(risky_benchmark_daily) filter (where cash_rate is not null), 0) * sqrt(days_per_year) as benchmark_sharpe,
    min(benchmark_drawdown) as benchmark_max_drawdown,
    avg(active) * days_per_year as active_return,
    stddev_samp(active) * sqrt(days_per_year) as tracking_error,
    avg(active) / nullif(stddev_samp(active), 0) * sqrt(days_per_year) as information_ratio,
    covar_samp(net_daily, benchmark_daily) / nullif(var_samp(risky_benchmark_daily) filter (where net_daily is not null), 0) as beta,
    bool_or(is_ruined) as is_ruined,
    bool_or(uses_survivors) as uses_survivors,
    sum(is_incomplete::integer)::bigint as incomplete_days,
    max(date) filter (where is_incomplete) as last_incomplete_on,
    min(priced_share) as lowest_coverage,
    first(date order by priced_share, date) filter (where priced_share is not null) as lowest_coverage_on,
    pow(arg_max(benchmark_growth, date), 1 / sum(years) filter (where has_benchmark)) - 1 as benchmark_annual_return,
    benchmark_from as benchmark_first_date,
    benchmark_until as benchmark_last_date,
    product(1 + net_return) filter (where has_benchmark) - 1 as comparable_return,
    case when count(equal_return) = count(*) then product(1 + equal_return) - 1 end as equal_weight_return,
    days_per_year,
    bool_or(is_book),
    bool_or(is_of_gross),
    avg(net_daily) / nullif(stddev_samp(net_daily), 0) * sqrt(days_per_year) as return_over_volatility,
    bool_or(has_cash_rate) as has_cash_rate,
    count(cash_rate) filter (where has_cash_rate) as cash_rate_days,
    arg_max(benchmark, date) as benchmark,
    any_value(benchmark_kind) as benchmark_kind
from drawdowns
group by universe, strategy, period, days_per_year, benchmark_from, benchmark_until
having count(net_return) > 0;
