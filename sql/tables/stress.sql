-- What each portfolio would return in each scenario, on the dates of risk_models. A past period counts once it is over.
create table stress_results (
    universe varchar,
    portfolio varchar, -- The name of a strategy or a book.
    date date,
    scenario varchar, -- A known crisis, or a name in the settings.
    total_return double, -- As a fraction of the account, with no trading. Options are repriced.
    estimated_weight double, -- Long plus short positions whose return is the model's expectation, and not given. An option that cannot be repriced counts too, by its delta.
    uncovered_weight double, -- Those for which there is neither. They count with a return of 0.
    primary key (universe, portfolio, date, scenario)
);

-- What each symbol returns in each scenario, for the latest two days.
create table scenario_returns (
    universe varchar,
    date date,
    scenario varchar, -- As in stress_results.
    symbol varchar,
    total_return double, -- As a fraction.
    is_estimated boolean, -- Whether it is the model's expectation, given the other symbols or the shock.
    primary key (universe, date, scenario, symbol)
);
