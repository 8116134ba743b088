-- The asset class of each covered symbol that is no equity, from a month's start until the next. An equity is listed
-- only if its label says that it is one, or if it is in the market's basket.
create table asset_classes (
    universe varchar,
    date date, -- The month's start.
    symbol varchar,
    asset_class varchar, -- 'equity', 'rates', 'credit', 'commodities', 'cash' or 'other'.
    evidence varchar, -- What gave the class: its 'label' in the sectors file, its 'ticker' or its 'returns'; null if nothing.
    sector varchar, -- Its label in the sectors file on that date.
    theme varchar, -- The theme whose basket holds the symbol; null if none does.
    weight double, -- Its weight in that basket.
    primary key (universe, date, symbol)
);

-- Each covered symbol's exposure to the themes, from a month's start until the next. An exposure of 0 has no row.
create table theme_exposures (
    universe varchar,
    date date, -- The month's start.
    symbol varchar,
    kind varchar, -- 'market', 'asset', 'sector', 'style' or 'currency'.
    theme varchar, -- 'Market', or the name of the asset class, the sector, the style or the foreign currency.
    exposure double, -- A stock's is 1, or its rank for a style. Those of funds and of mixed assets are estimated.
    primary key (universe, date, symbol, kind, theme)
);

-- The daily return of each theme's portfolio, which has an exposure of 1 to it and of 0 to every other.
create table theme_returns (
    universe varchar,
    date date,
    kind varchar, -- As in theme_exposures.
    theme varchar, -- As in theme_exposures.
    total_return double, -- As a fraction. The return of every other theme is beside the market's.
    primary key (universe, date, kind, theme)
);

-- Each portfolio's exposure and forecast volatility by theme, at every close.
create table risk_by_theme (
    universe varchar,
    portfolio varchar, -- The name of a strategy or a book.
    date date,
    kind varchar, -- As in theme_exposures, or 'other' for what no theme explains.
    theme varchar, -- As in theme_exposures, or 'Specific'.
    exposure double, -- The sum of weight times exposure; null for 'other'.
    contribution double, -- Annualised. A portfolio's rows sum to its volatility.
    active_exposure double, -- Its exposure less its benchmark's; null without one.
    active_contribution double, -- Annualised. A portfolio's rows sum to its tracking error.
    primary key (universe, portfolio, date, kind, theme)
);

-- Each day's return by theme. To add up several days, weight each by the portfolio's growth before it.
create table attribution (
    universe varchar,
    portfolio varchar, -- The name of a strategy or a book.
    date date,
    kind varchar, -- As in theme_exposures, or 'other' for what no theme explains.
    theme varchar, -- As in theme_exposures, or 'Specific'.
    contribution double, -- As a fraction. A portfolio's rows sum to risk_outcomes.total_return.
    active_contribution double, -- The same for the return less the benchmark's; null without one.
    primary key (universe, portfolio, date, kind, theme)
);

-- The same by position, for the user's books.
create table attribution_by_symbol (
    universe varchar,
    portfolio varchar, -- The book's name.
    date date,
    symbol varchar,
    contribution double, -- Its weight at the close before, times its return.
    active_contribution double, -- The same for its weight less the benchmark's; null without one.
    primary key (universe, portfolio, date, symbol)
);
