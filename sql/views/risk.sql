-- The factors' covariance matrix, for tools that expect one. It is diagonal, and a link has only its own row.
create view risk_factor_covariance (
    universe,
    date,
    factor_id, -- As in risk_factors.
    other_factor_id, -- As in risk_factors.
    covariance -- Annualised.
) as
select
    factor.universe,
    factor.date,
    factor.factor_id,
    other.factor_id,
    case when factor.factor_id = other.factor_id then factor.variance else 0 end
from risk_factors as factor
join (select * from risk_factors where kind <> 'link') as other using (universe, date)
where factor.kind <> 'link'
union all
select universe, date, factor_id, factor_id, variance from risk_factors where kind = 'link';

-- Each portfolio's forecast volatility by the clusters of the returns study.
create view risk_by_cluster (
    universe,
    portfolio, -- The name of a strategy or a book.
    date,
    cluster_id, -- As in clusters; null for the positions that are in none, such as funds.
    n_positions, -- Positions in the cluster.
    net_weight, -- Long less short, as a fraction of the account.
    contribution -- Annualised. A portfolio's rows sum to its volatility.
) as
select
    held.universe,
    held.portfolio,
    held.date,
    clusters.cluster_id,
    count(*),
    sum(held.weight),
    sum(held.contribution)
from risk_by_symbol as held
left join clusters
    on clusters.universe = held.universe
    and clusters.study = 'returns'
    and clusters.date = held.date
    and clusters.variable = held.symbol
group by held.universe, held.portfolio, held.date, clusters.cluster_id;

-- The groups of two or more positions that are really one trade.
create view risk_trades (
    universe,
    portfolio, -- The name of a strategy or a book.
    date,
    trade, -- The group's riskiest position.
    symbols, -- Its positions, in alphabetical order.
    n_positions, -- How many they are.
    net_weight, -- Long less short, as a fraction of the account.
    gross_weight, -- Long plus short.
    contribution -- The group's part of the forecast volatility, annualised.
) as
select
    universe,
    portfolio,
    date,
    trade,
    string_agg(symbol, ', ' order by symbol),
    count(*),
    sum(weight),
    sum(abs(weight)),
    sum(contribution)
from risk_by_symbol
where trade is not null
group by universe, portfolio, date, trade
having count(*) > 1;

-- How good the forecasts have been for each portfolio, over its whole record.
create view risk_report_card (
    universe,
    portfolio, -- The name of a strategy or a book.
    first_date, -- The first day graded.
    last_date, -- The last day graded.
    n_days, -- Days graded.
    bias, -- Standard deviation of return over forecast: 1 is right, and above 1 the risk was understated. Null under 20 days.
    n_breaches, -- Days that lost more than the value at risk.
    expected_breaches, -- How many there should have been.
    breach_rate, -- Breaches as a fraction of days.
    count_statistic, -- Kupiec's likelihood ratio for their number. Chance passes 3.84 one time in twenty.
    bunching_statistic, -- Christoffersen's, for whether a breach makes one on the next day more or less likely.
    breach_verdict, -- 'as expected', or what fails its test: 'too many', 'too few', 'bunched', or two of those.
    n_active_days, -- Days on which the return less the benchmark's was graded too.
    active_bias, -- Standard deviation of that return over the forecast tracking error: 1 is right. Null under 20 such days.
    qlike -- Mean of ln(v) + x^2 / v, for the day's return x and its forecast variance v. Lower is better, but only for the same portfolio and days.
) as
with graded as (
    select *, lag(is_breach) over (partition by universe, portfolio order by date) as was_breach
    from risk_outcomes
    where z_score is not null
),

counts as (
    select
        universe,
        portfolio,
        min(date) as first_date,
        max(date) as last_date,
        count(*) as n,
        case when count(*) >= 20 then stddev_samp(z_score) end as bias,
        count(*) filter (where is_breach) as hits,
        sum(1 - confidence) as expected,
        count(active_z_score) as n_active_days,
        case when count(active_z_score) >= 20 then stddev_samp(active_z_score) end as active_bias,
        avg(ln(forecast_variance) + z_score ^ 2) as qlike
    from graded
    group by universe, portfolio
),

pairs as (
    select universe, portfolio, was_breach, is_breach, count(*) as seen
    from graded
    where was_breach is not null
    group by universe, portfolio, was_breach, is_breach
),

cells as (
    select
        *,
        sum(seen) over (partition by universe, portfolio, was_breach)
        * sum(seen) over (partition by universe, portfolio, is_breach)
        / sum(seen) over (partition by universe, portfolio) as if_independent
    from pairs
),

bunching as (
    select
        universe,
        portfolio,
        2 * sum(seen * ln(seen / if_independent)) as bunching_statistic,
        bool_or(was_breach and is_breach and seen > if_independent) as do_breaches_follow
    from cells
    group by universe, portfolio
),

tests as (
    select
        *,
        2 * hits * ln(greatest(hits, 1) / expected)
        + 2 * (n - hits) * ln(greatest(n - hits, 1) / (n - expected)) as count_statistic
    from counts
    left join bunching using (universe, portfolio)
)

select
    universe,
    portfolio,
    first_date,
    last_date,
    n,
    bias,
    hits,
    expected,
    hits / n,
    count_statistic,
    bunching_statistic,
    coalesce(
        nullif(
            concat_ws(
                ' and ',
                case when count_statistic > 3.841 then case when hits > expected then 'too many' else 'too few' end end,
                case when bunching_statistic > 3.841 and do_breaches_follow then 'bunched' end
            ),
            ''
        ),
        'as expected'
    ),
    n_active_days,
    active_bias,
    qlike
from tests;

-- Each portfolio's risk over the next 1, 10 and 21 trading days. It grows with the root of time.
create view risk_horizons (
    universe,
    portfolio, -- The name of a strategy or a book.
    date,
    horizon_days, -- Trading days ahead.
    volatility, -- Annualised, as a fraction of the account.
    period_volatility, -- The same over the horizon.
    value_at_risk, -- The loss over the horizon that is passed with probability 1 - confidence.
    expected_shortfall, -- The mean loss when it is passed.
    confidence -- The level of those two.
) as
with forecasts as (
    -- In days' worth of lasting variance. What closes at different hours add counts once.
    select
        *,
        horizon_days + timing_multiple ^ 2 - 1 as n_days,
        -- Runs that stored no active multiple left the other multiple out of the volatility.
        volatility / case when active_timing_multiple is null then 1 else timing_multiple end as lasting_volatility
    from risk_forecasts
    cross join (values (1), (10), (21)) as horizons (horizon_days)
)

select
    universe,
    portfolio,
    date,
    horizon_days,
    lasting_volatility * sqrt(n_days / horizon_days),
    lasting_volatility * sqrt(n_days / coalesce(trading_weeks.days_per_year, universes.days_per_year)),
    value_at_risk / timing_multiple * sqrt(n_days),
    expected_shortfall / timing_multiple * sqrt(n_days),
    confidence
from forecasts
join universes using (universe)
left join trading_weeks using (universe, date);

-- The forecasts of risk_horizons, graded by what the covered positions then returned, with any trades. Periods overlap.
create view risk_horizon_report_card (
    universe,
    portfolio, -- The name of a strategy or a book.
    horizon_days, -- As in risk_horizons.
    n_periods, -- Periods graded, one from each close.
    bias, -- Standard deviation of return over forecast: 1 is right. Null until the record is 20 horizons long.
    n_breaches, -- Periods that lost more than the value at risk.
    expected_breaches, -- How many there should have been.
    breach_rate -- Breaches as a fraction of periods.
) as
with days as (
    select universe, date, row_number() over (partition by universe order by date) as number from trading_days
),

paths as (
    select
        universe,
        portfolio,
        date,
        number,
        coalesce(sum(ln(greatest(1 + coalesce(total_return - uncovered_return, 0), 1e-12))) over so_far, 0) as growth,
        count(z_score) over so_far as n_graded
    from (select universe, portfolio, date from risk_forecasts) as forecast_days
    full join risk_outcomes using (universe, portfolio, date)
    join days using (universe, date)
    window so_far as (partition by universe, portfolio order by date)
),

periods as (
    select forecast.*, exp(later.growth - earlier.growth) - 1 as total_return
    from risk_horizons as forecast
    join paths as earlier using (universe, portfolio, date)
    join paths as later
        on later.universe = forecast.universe
        and later.portfolio = forecast.portfolio
        and later.number = earlier.number + horizon_days
    where later.n_graded - earlier.n_graded = horizon_days
)

select
    universe,
    portfolio,
    horizon_days,
    count(*),
    case when count(*) >= 20 * horizon_days then stddev_samp(total_return / period_volatility) end,
    count(*) filter (where total_return < -value_at_risk),
    sum(1 - confidence),
    avg((total_return < -value_at_risk)::integer)
from periods
group by universe, portfolio, horizon_days;

-- The next-day grades over each portfolio's last 252 graded days, from the first day that has that many.
create view risk_rolling_bias (
    universe,
    portfolio, -- The name of a strategy or a book.
    date,
    bias, -- Standard deviation of return over forecast: 1 is right, and above 1 the risk was understated.
    n_breaches, -- Days that lost more than the value at risk.
    expected_breaches -- How many there should have been.
) as
select
    universe,
    portfolio,
    date,
    stddev_samp(z_score) over last_year,
    count(*) filter (where is_breach) over last_year,
    sum(1 - confidence) over last_year
from risk_outcomes
where z_score is not null
window last_year as (partition by universe, portfolio order by date rows 251 preceding)
qualify count(*) over last_year = 252;
