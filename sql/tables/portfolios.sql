-- The components that each strategy is made of.
create table eigenportfolios (
    universe varchar,
    strategy varchar,
    date date,
    component integer, -- 1 for the largest.
    variance_share double, -- The component's share of the correlation matrix's trace.
    blend_weight double, -- Multiply eigenportfolio_weights by this, and sum, to get the target.
    primary key (universe, strategy, date, component)
);

-- Each component as a portfolio.
create table eigenportfolio_weights (
    universe varchar,
    strategy varchar,
    date date,
    component integer, -- 1 for the largest.
    symbol varchar,
    weight double, -- Fraction of the component portfolio; negative for a short position.
    primary key (universe, strategy, date, component, symbol)
);

-- The target decided at each close, for month starts, rebalance days and the latest two days.
-- A strategy of your own has none on other month starts, nor where its limits conflict.
create table portfolio_weights (
    universe varchar,
    strategy varchar,
    date date,
    symbol varchar,
    weight double, -- Fraction of the account; negative for a short position.
    is_rebalance boolean, -- Whether the backtest trades this target, which it does at the next close on which all markets are open.
    primary key (universe, strategy, date, symbol)
);

-- What the backtest holds after drift and any trades, on the same dates as the targets.
create table portfolio_positions (
    universe varchar,
    strategy varchar,
    date date,
    symbol varchar,
    weight double, -- Fraction of the account at that close.
    primary key (universe, strategy, date, symbol)
);

-- Delisted holdings that the backtest has turned to cash at their last price, on the same dates as the targets.
-- If one trades again within 252 days of its last close, the account gets its move since then.
create table portfolio_claims (
    universe varchar,
    strategy varchar,
    date date,
    symbol varchar,
    weight double, -- What the holding was paid, as a fraction of the account at this close.
    primary key (universe, strategy, date, symbol)
);

-- What the backtest holds after each close on which it traded, turned a holding to cash, settled a claim or was ruined.
-- On all other days its positions drift with total returns.
create table portfolio_fills (
    universe varchar,
    strategy varchar,
    date date,
    symbol varchar,
    weight double, -- Fraction of the account after that close; 0 for a position that was closed.
    primary key (universe, strategy, date, symbol)
);

-- Each strategy's walk-forward record, for every trading day from its first trade.
create table portfolio_returns (
    universe varchar,
    strategy varchar,
    date date,
    gross_return double, -- The day's return before costs, as a fraction.
    net_return double, -- The same after costs, and with any fee for borrowing, and interest on cash where cash_rates has a rate.
    nav double, -- Value of the account after costs, from 1.
    turnover double, -- Bought plus sold at this close, as a fraction of the account.
    leverage double, -- Long plus short positions, as a multiple of the account.
    benchmark_return double, -- The total return of its benchmark in strategy_benchmarks, or else of the universe's; null where that has none. It is 0 on the day of the first trade, unless the benchmark is a strategy that first trades then too.
    is_ruined boolean, -- Whether the account has reached zero, where it stays.
    uses_survivors boolean, -- True where this day's coverage is incomplete, or with no record of past members. Holding only survivors flatters a backtest.
    primary key (universe, strategy, date)
);

-- The strategies of your own that are measured against their target, or against cash because their net is 0.
-- A strategy that has no row here is measured against the universe's benchmark.
create table strategy_benchmarks (
    universe varchar,
    strategy varchar,
    benchmark varchar, -- A symbol, a built-in strategy, or 'cash'.
    kind varchar, -- Which of those it is: 'symbol', 'strategy' or 'cash'.
    primary key (universe, strategy)
);

-- How far the risk model has understated each strategy of your own, from a month's start until the next. A strategy has
-- rows from the month after its first trade.
create table strategy_calibrations (
    universe varchar,
    strategy varchar,
    date date, -- The month's start.
    is_active boolean, -- True if the record is of the return less the benchmark's, and false if it is of the whole return.
    n_days double, -- The length of the record, in which older days count for less.
    mean_square double, -- The weighted mean square of the daily returns, each over the model's uncorrected forecast.
    multiple double, -- The root of mean_square, and at least 1. The strategy's limits and forecasts include it.
    primary key (universe, strategy, date)
);

-- What cash earns on each trading day. Empty unless portfolios.cash_rate is set.
create table cash_rates (
    universe varchar,
    date date,
    rate double, -- For that one day, as a fraction; null where the symbol or the file gives none.
    primary key (universe, date)
);

-- The limits that the target of one of your own strategies has reached, and what each costs.
create table portfolio_limits (
    universe varchar,
    strategy varchar,
    date date,
    limit_name varchar, -- The setting, such as 'max_sector'.
    subject varchar, -- The symbol, sector, cluster or style, or 'all'. For long_only, the best short sale.
    bound double, -- The bound that it has reached.
    cost double, -- What the objective, a return a year, would gain if the bound were 0.01 looser. For max_names and min_position, if both were lifted.
    primary key (universe, strategy, date, limit_name, subject)
);

-- The limits of one of your own strategies that could not hold together. It kept its holdings that day.
create table portfolio_conflicts (
    universe varchar,
    strategy varchar,
    date date,
    limit_name varchar, -- The setting.
    needed double, -- The bound that would do; null if moving this one is no cure.
    description varchar, -- The whole conflict and its cure, in words.
    primary key (universe, strategy, date, limit_name)
);
