-- The exchange rates that convert prices, on the days on which they were quoted.
create table fx_rates (
    universe varchar,
    currency varchar, -- A currency that some symbols are priced in, such as 'GBP' for those in pence.
    date date, -- Day of the quote. It is used from that day's close, for up to a week.
    rate double, -- What one unit of it costs in the universe's currency.
    primary key (universe, currency, date)
);

-- The trading days on which one of the universe's markets is closed. They are no gap in its symbols.
create table holidays (
    universe varchar,
    time_zone varchar, -- The market, as in symbols.
    date date,
    primary key (universe, time_zone, date)
);

-- The rows of the renames file that concern a symbol with prices.
create table renames (
    universe varchar,
    old_symbol varchar, -- The ticker that was given up.
    renamed_on date, -- The first day under the next ticker, as the file has it.
    symbol varchar, -- The company's latest ticker, under which all tables have its whole history.
    primary key (universe, old_symbol, renamed_on)
);

-- The spells in which a symbol is taken to have gone for good. Backtests hold it as cash, and studies leave it out.
create table delistings (
    universe varchar,
    symbol varchar,
    gone_on date, -- The day on whose close a holding turns to cash.
    back_on date, -- The day of its next bar, if its ticker has traded again.
    last_bar_on date, -- Its last bar before gone_on.
    final_return double, -- The holder's return on gone_on, from the overrides file; null if it is paid the last price.
    primary key (universe, symbol, gone_on)
);

-- Each symbol's sector, industry and company over time. Those of a file with no dates hold from the first trading day.
create table sector_history (
    universe varchar,
    symbol varchar,
    start_date date, -- First day on which they hold.
    end_date date, -- First day on which they no longer do; null for the latest.
    sector varchar, -- Sector from the sectors file.
    industry varchar, -- Industry from the sectors file, which names factors.
    is_dated boolean, -- Whether the file says from when they were known. If not, they stay out of training_set.
    company varchar, -- Company from the sectors file. The risk model ties symbols that share one.
    isin varchar, -- ISIN from the sectors file. The risk model ties symbols that share one too.
    primary key (universe, symbol, start_date)
);
