-- The books in the settings.
create table books (
    universe varchar,
    portfolio varchar, -- The book's name.
    file varchar, -- The file that it was last read from.
    error varchar, -- Why the latest run could not read it; null if it could. The book then stays as it was, and drifts.
    primary key (universe, portfolio)
);

-- Each book's file, as read, without its cash. book_positions also has the books of earlier nights.
create table holdings (
    universe varchar,
    symbol varchar,
    date date, -- Day from whose close the holding applies. Undated holdings carry the latest trading day.
    is_dated boolean, -- Whether the file gave that date.
    unit varchar, -- 'weight' (a fraction), 'value' (money) or 'shares'.
    amount double, -- Size in that unit; negative for a short position.
    portfolio varchar, -- The book's name.
    primary key (universe, portfolio, symbol, date)
);

-- Every state of a book that is known: those in its file, and those that the file had on earlier nights.
create table book_snapshots (
    universe varchar,
    portfolio varchar, -- The book's name.
    date date, -- The day that it describes: the file's, or else that of the last close that was due when it was read.
    applies_from date, -- The trading day from whose close it is held; null if it is not used.
    is_dated boolean, -- Whether the file gave that date.
    is_kept boolean, -- Whether only the warehouse can know it. No recompute, prune or edit of the settings removes it.
    changed_on date, -- The date of the first of a run of undated snapshots with the same amounts; else its own.
    unit varchar, -- What the file gave: 'weight', 'value' or 'shares'.
    currency varchar, -- The currency of its values; null if unknown.
    account_value double, -- The account's net value; null if unknown.
    account_value_source varchar, -- 'nav' (the setting), 'file', 'weights' (values over weights) or 'lines' (with cash).
    gross_value double, -- Long plus short positions; null if no value is known.
    is_of_gross boolean, -- True if the net value is unknown, so that weights are fractions of gross_value.
    primary key (universe, portfolio, date)
);

-- The lines of each snapshot, with lots and accounts added up.
create table book_positions (
    universe varchar,
    portfolio varchar, -- The book's name.
    date date, -- As in book_snapshots.
    kind varchar, -- 'security', 'cash', 'currency' (cash in another), 'option', 'future' or 'other'.
    symbol varchar, -- The ticker, or the line's name if it has none.
    underlying varchar, -- The symbol whose returns it gets; null for cash, and for a line that is not modelled.
    amount double, -- Size in the snapshot's unit; negative for a short position.
    value double, -- Market value in the snapshot's currency; null if unknown.
    weight double, -- That value as a fraction of the account.
    exposure double, -- The same, but for an option its delta's worth of the underlying, and for a future its notional.
    notional double, -- For an option or a future, the value of all that it is written on.
    shares double, -- The count that the file gives, in any unit of the snapshot; null if a line of it has none.
    written_on varchar, -- For an option or a future, the symbol that it is written on, whether or not it is modelled.
    is_call boolean, -- True for a call and false for a put; null for any other line, and if the file does not say.
    expiry date, -- An option's last day; null if the file does not say.
    exercise_value double, -- An option's strike times the shares that it is written on, in the snapshot's currency.
    delta double, -- An option's delta for one share; null if it is unknown, so that the option is not modelled.
    is_delta_estimated boolean, -- True if the file gives no delta, and it is estimated from the option's price, or else from the risk model's volatility.
    primary key (universe, portfolio, date, kind, symbol)
);

-- How each book's file reconciles. For a file that was refused, these are the checks of the reading that came nearest.
create table book_checks (
    universe varchar,
    portfolio varchar, -- The book's name.
    date date, -- As in book_snapshots. For a file that could not be read, the night on which it was seen.
    check_name varchar, -- 'reading' (whether the file was accepted), 'value', 'price', 'price_level', 'weight', 'total', 'net_value', 'matched' or 'last_night'.
    subject varchar, -- The symbol, the total's label or the account that was checked, or 'all' for the whole book.
    expected double, -- What the closes, the other lines or last night's book lead one to expect.
    found double, -- What the file has. Money is in the snapshot's currency.
    is_passed boolean, -- Null where a difference proves nothing, as for an old snapshot whose closes may have been restated.
    primary key (universe, portfolio, date, check_name, subject)
);

-- The limits in the settings.
create table book_limits (
    universe varchar,
    portfolio varchar, -- The book's name.
    limit_name varchar, -- 'volatility', 'value_at_risk', 'tracking_error', 'beta', 'position' or 'sector'.
    bound double, -- The most that is allowed, long or short.
    primary key (universe, portfolio, limit_name)
);

-- What each book and its benchmark hold at every close. Options and futures count under their underlying.
create table book_weights (
    universe varchar,
    portfolio varchar, -- The book's name.
    date date,
    symbol varchar,
    weight double, -- Fraction of the account; null for shares that have no price.
    benchmark_weight double, -- Its weight in the book's benchmark.
    primary key (universe, portfolio, date, symbol)
);

-- The positions whose value is unknown at a close, although their symbols have earlier prices. No limit can measure them.
create table stale_positions (
    universe varchar,
    portfolio varchar, -- The book's name.
    date date,
    symbol varchar,
    weight double, -- Fraction of the account, at the symbol's last close.
    is_delisted boolean, -- True if a delisting that the overrides file does not confirm has turned it into cash. Otherwise it has had no close for five trading days, holidays apart.
    primary key (universe, portfolio, date, symbol)
);

-- Each book's record, for every trading day from its first snapshot.
create table book_returns (
    universe varchar,
    portfolio varchar, -- The book's name.
    date date,
    total_return double, -- The day's return on what was held at the close before; null on its first day, and if it would leave out every position.
    benchmark varchar, -- The symbol, strategy or book that it is measured against.
    benchmark_return double, -- The benchmark's return; null where it has none.
    turnover double, -- Bought plus sold at this close, as a fraction of the account.
    leverage double, -- Long plus short positions, as a multiple of the account.
    unpriced_weight double, -- The part of leverage that has no prices, and so earns nothing here.
    account_value double, -- The account's net value at this close; null if unknown.
    gross_value double, -- Long plus short positions, in money; null if unknown.
    is_of_gross boolean, -- True if the net value is unknown, so that fractions are of gross_value.
    net_weight double, -- Long less short positions that have prices, as a fraction of the account.
    left_out_weight double, -- Long plus short weight, at the close before, that total_return leaves out: it has no close on this day, and no holiday. A later close brings the whole move.
    n_left_out integer, -- The positions that it leaves out, also those whose weight is unknown.
    largest_left_out varchar, -- The symbol of the largest of those positions.
    primary key (universe, portfolio, date)
);
