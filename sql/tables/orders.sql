-- What a book that follows a strategy is to trade at the next close, on that strategy's rebalance days.
create table orders (
    universe varchar,
    portfolio varchar, -- The book's name.
    date date,
    symbol varchar,
    shares double, -- Whole lots, or all that is held. Negative to sell.
    price double, -- The last traded close, in the listing's currency.
    currency varchar, -- That currency; null if unknown.
    value double, -- The shares at that price, in the universe's currency. Negative to sell.
    cost double, -- What the trade is expected to cost, in the same currency.
    held_shares double, -- Before the trade.
    weight_before double, -- The shares that are held, as a fraction of the account.
    weight_after double, -- The same after the trade.
    primary key (universe, portfolio, date, symbol)
);

-- What those orders add up to, or why there are none. Amounts are in the universe's currency.
create table order_summaries (
    universe varchar,
    portfolio varchar, -- The book's name.
    date date,
    strategy varchar,
    snapshot_date date, -- The date of the positions that the orders start from, as changed_on in book_snapshots.
    n_orders integer, -- Rows in orders.
    bought double, -- Their purchases.
    sold double, -- Their sales, as a positive amount.
    cost double, -- Their expected costs.
    cash_before double, -- Cash, with that from short sales.
    cash_after double, -- The same after the orders and their costs.
    volatility_before double, -- The forecast for the whole book, a year.
    volatility_after double, -- The same after the orders.
    value_at_risk_before double, -- For one day, as a fraction of the account.
    value_at_risk_after double, -- The same after the orders.
    tracking_error_before double, -- Against the book's benchmark, a year.
    tracking_error_after double, -- The same after the orders.
    left_alone varchar, -- The holdings that get no order, each with the reason.
    remarks varchar, -- What the orders take on trust, such as counts of shares that were estimated.
    problem varchar, -- Why there are no orders; null if they could be worked out.
    risk_leaves_out varchar, -- What the forecasts after the orders leave out; null if that is at most 5% of the gross exposure.
    primary key (universe, portfolio, date)
);

-- Each book whose latest rebalance was before tonight, and whose positions have not changed since.
create table overdue_rebalances (
    universe varchar,
    portfolio varchar, -- The book's name.
    strategy varchar,
    decided_on date, -- The rebalance day.
    shown_on date, -- The night on which a run first showed the rebalance, if a nightly file may have changed before then; otherwise null.
    has_orders boolean, -- Whether the rebalance day has orders, and they still apply.
    void_reason varchar, -- Why those orders no longer apply to unchanged positions: a later split, or cash that has gone.
    problem varchar, -- Why no orders can be worked out at the last close; null if they can.
    primary key (universe, portfolio)
);
