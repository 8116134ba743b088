-- The numbers of the attributes file. Each holds from its date until the symbol's next row of that attribute, which is null if the value has expired.
create table attributes (
    universe varchar,
    symbol varchar,
    attribute varchar, -- Its header in lower case, with underscores between the words.
    date date, -- Day on which it was first known, or that of the symbol's first bar if that is later.
    value double, -- Null from the day on which the value expires, or on which another company has the ticker. Else as in the file, on any scale.
    primary key (universe, symbol, attribute, date)
);

-- The members' market caps on month starts, rebalance days and the latest two, if half of the members have a current one.
create table market_caps (
    universe varchar,
    date date,
    symbol varchar,
    market_cap double, -- The last known one, even if it has expired, moved by the total return since. In the unit of the attributes file.
    primary key (universe, date, symbol)
);

-- Each signal of the signals file, also those that are left out.
create table signal_definitions (
    universe varchar,
    signal varchar,
    description varchar, -- The first paragraph of its docstring.
    lookback_days integer, -- Days before today that it reads.
    is_ranked boolean, -- Whether it is turned into percentiles among the members.
    neutral_to varchar, -- The sectors and styles that are taken out of it.
    uses_undated_sectors boolean, -- Whether those sectors have no dates, which keeps it out of training_set.
    digest varchar, -- Changes with its formula, and with those of the signals that it reads.
    error varchar, -- Why it is left out, with the file and line; null if it is stored.
    trial varchar, -- The digest in signal_trials of the try that its values are; null if it is left out.
    primary key (universe, signal)
);

-- Every try that was ever stored as a signal: a formula with its data, told apart by its values. Verdicts allow for all of them, also for those that were dropped.
create table signal_trials (
    universe varchar,
    digest varchar, -- Names the try. For the first try of a formula, it is the digest that signal_definitions then had.
    signal varchar, -- The name under which it was first tried.
    formula_digest varchar, -- The digest in signal_definitions when it was last in use.
    primary key (universe, digest)
);

-- Two numbers a day that sum up the values of each try, by which a later run recognises it.
create table signal_fingerprints (
    universe varchar,
    trial varchar, -- The digest in signal_trials.
    date date,
    checksum double, -- A sum of the day's values, with a fixed random weight for each symbol, on any scale.
    size double, -- Root of the summed squares of the day's values about their mean, on any scale.
    primary key (universe, trial, date)
);

-- Your signals, on each day with an observed close or a holiday. Ranked and neutral ones are for members only.
create table signals (
    universe varchar,
    symbol varchar,
    date date,
    signal varchar,
    value double, -- Never null or infinite. As the formula gives it, on any scale.
    primary key (universe, symbol, date, signal)
);

-- How well each day's values ranked the members' returns, traded at the next close. Built-in features are signals too.
create table signal_ic (
    universe varchar,
    signal varchar,
    horizon_days integer, -- Trading days that the return runs over.
    date date, -- Day on which the return ends.
    signal_date date, -- Day of the values. The return starts at the close after it.
    ic double, -- Spearman's correlation of the values with the returns.
    n_symbols integer, -- Members of signal_date that had a value, and an observed close at both ends.
    spread double, -- Mean return of the highest quantile less that of the lowest, before costs.
    turnover double, -- Share of those two quantiles that was replaced since horizon_days before, from 0 to 1.
    market_return double, -- Mean return of all the members over the same days, with equal weights.
    primary key (universe, signal, horizon_days, date)
);

-- The returns of each quantile, on the days of signal_ic. Quantiles are formed on all members that have a value.
create table signal_quantiles (
    universe varchar,
    signal varchar,
    horizon_days integer, -- As in signal_ic.
    date date, -- Day on which the return ends.
    quantile integer, -- 1 for the lowest values. Ties stay together, so one may have no row.
    mean_return double, -- With equal weights.
    excess_return double, -- Less the mean of all the symbols in that day's IC.
    n_symbols integer, -- Those that had a return.
    primary key (universe, signal, horizon_days, date, quantile)
);

-- The IC against one day's return, when the trade comes some days after the values.
create table signal_delays (
    universe varchar,
    signal varchar,
    delay_days integer, -- Closes from that of the values to that of the trade: 1, 2, 5, 10 or 21.
    date date, -- Day of the return.
    ic double, -- Spearman's correlation.
    primary key (universe, signal, delay_days, date)
);

-- The members that are missing from each day's IC.
create table signal_exclusions (
    universe varchar,
    signal varchar,
    horizon_days integer, -- As in signal_ic.
    date date, -- Day on which the return would end.
    reason varchar, -- 'no value', 'no close to trade at', 'no close at the end', 'too few symbols' or 'no variation'.
    n_symbols integer, -- Members for which this is the first reason.
    primary key (universe, signal, horizon_days, date, reason)
);

-- The verdict on each signal and built-in feature, over its whole record.
create table signal_summary (
    universe varchar,
    signal varchar,
    horizon_days integer, -- As in signal_ic.
    is_built_in boolean, -- Whether it is a column of features.
    verdict varchar, -- 'positive' or 'negative' if adjusted_p_value is under 0.05, else 'within noise' or 'too short'. It is 'no variation' if all members always have the same value, and 'too sparse' if the record is long enough but too few of its days have an IC.
    n_days integer, -- Days with an IC.
    mean_ic double, -- Their mean.
    ic_error double, -- Its standard error by Newey and West, which allows for overlap; null for too short a record.
    t_statistic double, -- The mean over that error.
    spread double, -- Mean of the highest quantile's return less the lowest's, a year and before costs. Idle days count as 0.
    turnover double, -- Mean share of those two quantiles that is replaced every horizon_days.
    net_spread double, -- The spread after portfolios.cost_bps, a year. The signal is traded as written: its highest values are bought.
    p_value double, -- The chance of so large a mean, of either sign, from one try of noise.
    n_tests integer, -- Built-in features and signal_trials, times the horizons.
    adjusted_p_value double, -- p_value times n_tests, up to 1.
    n_rows bigint, -- Member days in its ICs.
    n_left_out bigint, -- Those that are not; signal_left_out says why.
    caveat varchar, -- For a verdict of 'positive' or 'negative': 'loses money after costs', 'owes its spread to beta', or both joined by 'and'. Null if neither holds.
    n_idle_days integer, -- Days of its record with no IC, on which it holds nothing: all members had the same value, or too few had one.
    beta double, -- Slope of the spread on signal_ic.market_return, over the days with an IC; null with under 21 of those.
    alpha double, -- The spread less beta times the market's return, a year and before costs.
    alpha_p_value double, -- The chance of so large an alpha, of either sign, from one try of noise.
    primary key (universe, signal, horizon_days)
);

-- The same for each calendar year, by the day on which a return ends.
create table signal_years (
    universe varchar,
    signal varchar,
    horizon_days integer, -- As in signal_ic.
    year integer, -- The calendar year.
    n_days integer, -- Days with an IC.
    mean_ic double, -- Their mean.
    ic_error double, -- As in signal_summary.
    spread double, -- As in signal_summary.
    turnover double, -- As in signal_summary.
    net_spread double, -- As in signal_summary.
    n_idle_days integer, -- As in signal_summary.
    beta double, -- As in signal_summary, from that year's days.
    alpha double, -- As in signal_summary, with that year's beta.
    primary key (universe, signal, horizon_days, year)
);

-- How alike two signals order the members, on the month starts of the last verdicts.years.
create table signal_correlations (
    universe varchar,
    signal varchar,
    other_signal varchar, -- The second of the pair.
    correlation double, -- Of their percentiles, pooled over the member days that both have; 0 with under 30 of those.
    primary key (universe, signal, other_signal)
);

-- A factor analysis of those correlations: the components with an eigenvalue above 1, rotated by varimax.
create table signal_factors (
    universe varchar,
    signal varchar,
    factor integer, -- 1 for the one that explains most.
    label varchar, -- The signals with the largest loadings on it.
    loading double, -- Correlation of the signal with the factor; beyond 0.4 either way is significant.
    variance_share double, -- Share of all the signals' variance that the factor explains.
    primary key (universe, signal, factor)
);

-- Each signal of that study, and the one that stands for it.
create table signal_clusters (
    universe varchar,
    signal varchar,
    kept_signal varchar, -- Itself, or one with a larger t-statistic that it correlates with above verdicts.max_correlation.
    correlation double, -- Of the two.
    primary key (universe, signal)
);
