-- The dates on which the risk model is stored in full: month starts, rebalance days and the latest two days.
create table risk_models (
    universe varchar,
    date date,
    fitted_on date, -- The month start whose window gave the factors. Variances are as of date.
    window_days integer, -- Days in that window; fewer than the setting while history is short.
    n_symbols integer, -- Members in the fit, as marked by risk_symbols.is_fitted.
    n_factors integer, -- Factors of every kind.
    primary key (universe, date)
);

-- The risk model's factors, which are uncorrelated with each other.
create table risk_factors (
    universe varchar,
    date date,
    factor_id integer, -- 1 is the market. Other ids hold for one month, and are not those of factor_loadings.
    name varchar, -- Such as 'market', 'Energy against Utilities', 'style: momentum', 'low beta' or 'shared by MA, V'.
    variance double, -- Forecast variance of the factor's return on the next day, annualised.
    kind varchar, -- 'market', 'component', 'style', 'low beta', or 'link' for one that a few symbols share.
    primary key (universe, date, factor_id)
);

-- Each covered symbol's sensitivity to each factor. A link has rows only for those that share it.
create table risk_exposures (
    universe varchar,
    date date,
    symbol varchar,
    factor_id integer, -- As in risk_factors.
    exposure double, -- The symbol's return per unit of the factor's. About 1 to the market for a typical member.
    primary key (universe, date, symbol, factor_id)
);

-- The symbols that the risk model covers, with the risk that the factors do not explain.
create table risk_symbols (
    universe varchar,
    date date,
    symbol varchar,
    is_fitted boolean, -- True for a member in the fit, also one of a few from another time zone; false for a fund or an outsider.
    specific_variance double, -- Forecast variance of its own return on the next day, annualised.
    volatility double, -- Its total forecast volatility, annualised.
    min_variance_weight double, -- Its weight in the fully invested portfolio of least variance; null if it may not enter.
    primary key (universe, date, symbol)
);

-- The members whose specific risk a symbol outside the fit shares: those that a fund seems to hold, or a competitor.
create table risk_replicas (
    universe varchar,
    date date,
    symbol varchar,
    member varchar, -- A symbol that shaped the factors.
    weight double, -- How much of it. The two symbols' covariance gains this times the member's specific variance.
    primary key (universe, date, symbol, member)
);

-- Every day that has a risk model. Within a month, only the variances and the shrinkage of betas move.
create table risk_daily_models (
    universe varchar,
    date date,
    fitted_on date, -- The month start, whose risk_exposures hold on this day too but for the market's.
    beta_shrinkage double, -- How far betas are drawn to their mean, from 0 to 1. Its rise since fitted_on, times the exposure to low beta, adds to the exposure to the market.
    primary key (universe, date)
);

-- The variances of risk_factors, for every day.
create table risk_daily_factors (
    universe varchar,
    date date,
    factor_id integer, -- As in risk_factors at the month's start.
    variance double, -- Forecast variance of the factor's return on the next day, annualised.
    primary key (universe, date, factor_id)
);

-- The specific variances of risk_symbols, for every day.
create table risk_daily_symbols (
    universe varchar,
    date date,
    symbol varchar,
    specific_variance double, -- Forecast variance of its own return on the next day, annualised.
    primary key (universe, date, symbol)
);

-- Each portfolio's risk on the next trading day, forecast at every close from what it then holds. A book of cash alone has only a beta and a tracking error.
create table risk_forecasts (
    universe varchar,
    portfolio varchar, -- The name of a strategy or a book.
    date date,
    volatility double, -- Of the account's daily returns, annualised, as a fraction of the account; null if no position is covered.
    beta double, -- Forecast beta to the portfolio's benchmark, or to the universe's where that is cash; null without one.
    confidence double, -- The level of the next two columns, such as 0.99.
    value_at_risk double, -- The one-day loss, as a positive fraction, that is passed with probability 1 - confidence.
    expected_shortfall double, -- The mean one-day loss when it is passed.
    effective_bets double, -- The number of equal, independent risks that would be as diversified.
    net_weight double, -- Long less short positions, as a fraction of the account.
    gross_weight double, -- Long plus short positions.
    uncovered_weight double, -- The part of gross_weight that the forecast leaves out.
    n_uncovered integer, -- Positions that it leaves out, also those whose weight is unknown.
    gross_value double, -- A book's long plus short positions, in money; null if unknown.
    account_value double, -- A book's net value, which the fractions are of; null if unknown.
    is_of_gross boolean, -- True if a book's net value is unknown, so that the fractions are of gross_value.
    value_at_risk_amount double, -- A book's value at risk in money; null if the book's size is unknown.
    tracking_error double, -- Forecast volatility of the return less the benchmark's, annualised; null without one. A book has its own benchmark, and so has a strategy in strategy_benchmarks.
    timing_multiple double, -- How much closes at different hours add to one day's move; else 1. It is included in volatility and its contributions, value_at_risk and expected_shortfall.
    active_timing_multiple double, -- The same for the positions less the benchmark's. It is included in tracking_error and its contributions. Null in runs of version 0.2.0 and earlier, whose volatility and tracking_error include neither multiple.
    calibration_multiple double, -- What the record of an optimised strategy adds, for that strategy and the books that follow it; else 1. It is included wherever timing_multiple is.
    active_calibration_multiple double, -- The same for tracking_error and its contributions.
    primary key (universe, portfolio, date)
);

-- Each portfolio's forecast volatility by factor, on the dates of risk_models. A link that it lacks has no row.
create table risk_by_factor (
    universe varchar,
    portfolio varchar, -- The name of a strategy or a book.
    date date,
    factor_id integer, -- As in risk_factors, or 0 for the specific risk of all positions.
    name varchar, -- The factor's name, or 'specific'.
    exposure double, -- The sum of weight times exposure; null for specific risk.
    contribution double, -- Annualised. A portfolio's rows sum to its volatility.
    primary key (universe, portfolio, date, factor_id)
);

-- Every position and its part in the forecast volatility, on the dates of risk_models.
create table risk_by_symbol (
    universe varchar,
    portfolio varchar, -- The name of a strategy or a book.
    date date,
    symbol varchar,
    weight double, -- Fraction of the account; null for shares that have no price.
    contribution double, -- Annualised; negative for a hedge, null if uncovered. A portfolio's rows sum to its volatility.
    trade varchar, -- The riskiest position of the group that it moves with, which is itself if it stands alone.
    uncovered_reason varchar, -- Why the forecast leaves it out; null if it is covered.
    primary key (universe, portfolio, date, symbol)
);

-- Each day's return on what was held at the close before: where it came from, and how it met that close's forecast.
create table risk_outcomes (
    universe varchar,
    portfolio varchar, -- The name of a strategy or a book.
    date date,
    total_return double, -- Before costs, as a fraction: factor_return + specific_return + uncovered_return. Null where a book has no return.
    factor_return double, -- The part that came from all factors.
    market_return double, -- The part of factor_return that came from the market.
    specific_return double, -- The part that came from the covered positions' own moves.
    uncovered_return double, -- The part that came from positions that the model does not cover.
    z_score double, -- The covered positions' return over the daily volatility that was forecast for it. Null for a book if over 5% of them have no return of that one day.
    is_breach boolean, -- Whether they lost more than the value at risk.
    confidence double, -- The level of that value at risk.
    forecast_variance double, -- The square of the daily volatility in z_score. It is one day's, and not annualised.
    active_z_score double, -- The covered positions' return less the benchmark's, over the daily tracking error that was forecast. Null with no z_score or no tracking error, or if over 5% of the benchmark has no return of that one day.
    primary key (universe, portfolio, date)
);
