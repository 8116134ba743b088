-- The factors' covariance matrix, for tools that expect one. It is diagonal.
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
join risk_factors as other using (universe, date);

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
    breach_rate -- Breaches as a fraction of days.
) as
select
    universe,
    portfolio,
    min(date),
    max(date),
    count(*),
    case when count(*) >= 20 then stddev_samp(z_score) end,
    count(*) filter (where is_breach),
    sum(1 - confidence),
    avg(is_breach::integer)
from risk_outcomes
where z_score is not null
group by universe, portfolio;

-- The same grades over each portfolio's last 252 graded days, from the first day that has that many.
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
