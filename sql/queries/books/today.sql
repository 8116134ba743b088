-- Each book on its universe's last day, with the snapshot that it holds then.
with
latest as (
    select universe, max(date) as last_day from trading_days group by universe
),

snapshots as (
    select
        book_snapshots.*,
        book_reconciliation.* exclude (universe, portfolio, date, account_value, is_of_gross),
        (
            select count(*) from trading_days as days
            where days.universe = book_snapshots.universe and days.date > book_snapshots.changed_on
        ) as age,
        (
            select list(symbol order by abs(exposure) desc, symbol) from book_positions as lines
            where (lines.universe, lines.portfolio, lines.date)
                = (book_snapshots.universe, book_snapshots.portfolio, book_snapshots.date)
                and is_delta_estimated
        ) as estimated_options
    from book_snapshots
    join book_reconciliation using (universe, portfolio, date)
    qualify applies_from = max(applies_from) over (partition by universe, portfolio)
)

select
    books.universe,
    books.portfolio,
    books.error,
    last_day,
    record.total_return,
    record.left_out_weight,
    record.n_left_out,
    record.largest_left_out,
    record.benchmark,
    record.is_of_gross,
    forecast.volatility,
    forecast.value_at_risk,
    forecast.value_at_risk_amount,
    forecast.uncovered_weight,
    forecast.n_uncovered,
    forecast.tracking_error,
    coalesce(snapshots.currency, universes.currency) as currency,
    snapshots.date as snapshot_on,
    snapshots.is_dated,
    snapshots.changed_on,
    snapshots.age,
    snapshots.estimated_options,
    snapshots.account_value_source,
    coalesce(snapshots.account_value, snapshots.gross_value) as snapshot_size,
    long_weight,
    short_weight,
    cash_weight,
    listed_cash_weight,
    not_modelled_weight
from books
join latest using (universe)
join universes using (universe)
left join snapshots using (universe, portfolio)
left join book_returns as record
    on record.universe = books.universe and record.portfolio = books.portfolio and record.date = last_day
left join risk_forecasts as forecast
    on forecast.universe = books.universe and forecast.portfolio = books.portfolio and forecast.date = last_day
order by books.universe, books.portfolio
