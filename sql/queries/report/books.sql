-- Each book's figures on its universe's last day.
with days as (
    select universe, max(date) as last_day, max(date, 2)[2] as day_before from trading_days group by universe
),

names as (
    select universe, portfolio from books
    union
    -- A run of version 0.1.0 has a forecast for its one book, and no row in books.
    select universe, 'holdings' from holdings where universe not in (select universe from books)
),

records as (
    select *, if(is_of_gross, gross_value, account_value) as size from book_returns
),

builds as (
    select universe, try_cast(arg_max(settings, run_id) -> '$.holdings' as map(varchar, json)) as book_settings
    from run_universes
    where status = 'completed'
    group by universe
)

select
    names.universe,
    names.portfolio,
    last_day,
    universes.currency,
    map_extract_value(book_settings, names.portfolio) ->> '$.follows' as follows,
    record.size,
    record.total_return,
    record.total_return * old_record.size as gain,
    record.benchmark,
    record.benchmark_return,
    coalesce(record.is_of_gross, forecast.gross_value is not null) as is_of_gross,
    forecast.volatility,
    old_forecast.volatility as volatility_before,
    forecast.beta,
    forecast.tracking_error,
    forecast.confidence,
    forecast.value_at_risk,
    forecast.value_at_risk_amount,
    forecast.expected_shortfall,
    forecast.effective_bets,
    forecast.n_uncovered
from names
join days using (universe)
join universes using (universe)
join builds using (universe)
left join records as record
    on (record.universe, record.portfolio, record.date) = (names.universe, names.portfolio, last_day)
left join records as old_record
    on (old_record.universe, old_record.portfolio, old_record.date) = (names.universe, names.portfolio, day_before)
left join risk_forecasts as forecast
    on (forecast.universe, forecast.portfolio, forecast.date) = (names.universe, names.portfolio, last_day)
left join risk_forecasts as old_forecast
    on (old_forecast.universe, old_forecast.portfolio, old_forecast.date)
        = (names.universe, names.portfolio, day_before)
order by names.universe, names.portfolio
