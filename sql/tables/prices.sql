-- One row for each universe.
create table universes (
    universe varchar,
    source varchar, -- 'yahoo' or 'files'.
    benchmark varchar, -- Symbol that performance and beta are measured against.
    days_per_year integer, -- Trading days in a year, for annualising, as of the latest day. trading_weeks has each day's.
    uses_survivors boolean, -- True where no member ever leaves, as with no membership file, or where any day's coverage is incomplete.
    is_simulated boolean, -- True where the prices are made up.
    currency varchar, -- The currency of all returns, backtests and risk; null if no symbol's is known.
    primary key (universe)
);

-- The days on which at least half of the listed members in any one market have a bar.
create table trading_days (
    universe varchar,
    date date,
    primary key (universe, date)
);

-- Every symbol that has prices.
create table symbols (
    universe varchar,
    symbol varchar,
    name varchar, -- Name from the sectors file.
    sector varchar, -- Sector from the sectors file, as of the latest trading day. sector_history has the earlier ones.
    industry varchar, -- Industry from the sectors file, as of the same day.
    currency varchar, -- The unit of its prices, such as 'JPY', or 'GBp' for pence; null if unknown.
    time_zone varchar, -- That of its exchange, such as 'Asia/Tokyo', which names its market; null if unknown.
    primary key (universe, symbol)
);

-- The spells in which a symbol is a member. With no membership file, a spell starts at the symbol's first bar.
create table memberships (
    universe varchar,
    symbol varchar,
    start_date date, -- First day as a member.
    end_date date, -- First day on which it is no longer a member; null while it is one.
    primary key (universe, symbol, start_date)
);

-- Daily bars as received, with the returns that the analyses use.
create table prices (
    universe varchar,
    symbol varchar,
    date date,
    open double, -- Opening price, in the source's currency.
    high double, -- Highest price.
    low double, -- Lowest price.
    close double, -- Closing price.
    volume double, -- Volume in the source's unit; null where it has none.
    dividend double, -- Cash per share that went ex on this day.
    split double, -- New shares per old share, on the day of a split.
    source_return double, -- Total return since the previous priced bar as the source has it, in its currency and before any cleaning.
    is_observed boolean, -- Whether the analyses take this bar's close; data_issues says why not.
    total_return double, -- Return since the last observed close, with dividends and in the universe's currency, as a fraction; null if not observed, and where a history starts.
    spans_gap boolean, -- Whether the return may not be one day's move: trading days of its own market lie between the two closes, or the bar is a possible_split. Estimates leave such a return out.
    return_index double, -- Running product of 1 + total_return, from 1; carried over bars that are not observed.
    fx_rate double, -- What a unit of its prices was worth in the universe's currency at the last observed close; null if they are in that currency.
    traded_value double, -- Money traded, in the unit of its prices: the source's turnover, or else volume times close. Null where those two are on different bases, as beside an adjusted close alone.
    primary key (universe, symbol, date)
);

-- The factor that turns return_index into adj_close. A dividend or split changes this row, not the past.
create table price_scales (
    universe varchar,
    symbol varchar,
    scale double, -- The latest observed adjusted close, in the universe's currency, over its return_index.
    primary key (universe, symbol)
);

-- Bars that are kept out of the analyses, whose return was mended, or that deserve a look.
create table data_issues (
    universe varchar,
    symbol varchar,
    date date, -- Date of the bar.
    kind varchar, -- 'bad_price', 'off_calendar', 'suspended', 'stale', 'unit_change', 'unapplied_split', 'unlisted_split', 'possible_split', 'bad_dividend', 'new_listing', 'no_rate', 'override' or 'large_move'.
    detail varchar, -- The evidence, in words.
    is_excluded boolean, -- True if the bar or its return is kept out of the analyses, false if it is mended or only flagged.
    primary key (universe, symbol, date, kind)
);

-- Symbols that are in trouble as of the latest run. A row goes when its symbol catches up.
create table symbol_problems (
    universe varchar,
    symbol varchar,
    kind varchar, -- 'failed' (the download failed), 'stale' (its bars have stopped) or 'no_prices'.
    reason varchar, -- What happened, in words.
    primary key (universe, symbol, kind)
);

-- The rows of the overrides file that name a stored bar or give a final return. Bars stay in prices as received.
create table overrides (
    universe varchar,
    symbol varchar,
    date date, -- Date of the bar, or of the delisting.
    close double, -- The right close, as the file gives it; null for a split or a final return, and where the bar is excluded.
    split double, -- New shares per old share, as the file gives it; 1 where it denies a split. data_issues says whether the return needed it.
    rescaled_close double, -- That close on the share basis of today's prices, which a later split changes.
    factor double, -- rescaled_close over the source's close, or over the last one before a bar that has none.
    note varchar, -- The user's note.
    final_return double, -- What holders got after the last close up to this date, as a return on that close.
    primary key (universe, symbol, date)
);
