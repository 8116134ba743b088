-- Rolling features of the total-return index P, for each trading day on which a symbol has a bar.
-- A value is null until the symbol has a whole window behind it, and when under 90% of the window was observed.
create table features (
    universe varchar,
    symbol varchar,
    window_days integer, -- Length of the window, n, in trading days.
    date date,
    momentum double, -- P over P n days before, less 1.
    volatility double, -- Sample standard deviation of the last n returns; daily, not annualised.
    zscore double, -- Distance of P from the mean of its last n values, in their standard deviations.
    primary key (universe, symbol, window_days, date)
);

-- Forward returns, to train and test on. This is the only table that looks ahead of its date.
-- A row needs an observed close at both ends, so a day on which a symbol could not be traded starts and ends none.
create table targets (
    universe varchar,
    symbol varchar,
    horizon_days integer, -- Trading days ahead.
    date date,
    forward_return double, -- Total return from this close to the close that many trading days later, as a fraction.
    primary key (universe, symbol, horizon_days, date)
);
