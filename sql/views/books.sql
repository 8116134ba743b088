-- What each snapshot adds up to, as fractions of the account. Long, short, cash and not modelled sum to 1 unless is_of_gross.
create view book_reconciliation (
    universe,
    portfolio, -- The book's name.
    date, -- As in book_snapshots.
    account_value, -- The account's net value; null if unknown.
    is_of_gross, -- True if fractions are of the gross value instead.
    long_weight, -- Long positions that have prices.
    short_weight, -- Short ones, as a negative fraction.
    cash_weight, -- What the other lines leave of the account; null if is_of_gross.
    listed_cash_weight, -- The file's own lines of cash; null if it has none.
    not_modelled_weight -- Lines with no prices, and options with no delta.
) as
with lines as (
    -- A file's own weights are rounded.
    select * replace (coalesce(value / nullif(coalesce(account_value, gross_value), 0), weight) as weight)
    from book_snapshots
    join book_positions using (universe, portfolio, date)
    where applies_from is not null
)

select
    universe,
    portfolio,
    date,
    account_value,
    is_of_gross,
    coalesce(sum(weight) filter (where underlying is not null and weight > 0), 0),
    coalesce(sum(weight) filter (where underlying is not null and weight < 0), 0),
    case when not is_of_gross then 1 - coalesce(sum(weight) filter (where kind <> 'cash'), 0) end,
    sum(weight) filter (where kind = 'cash'),
    coalesce(sum(weight) filter (where underlying is null and kind <> 'cash'), 0)
from lines
group by universe, portfolio, date, account_value, is_of_gross;

-- Each book's weights against those of its benchmark, at every close on which it has one.
create view active_weights (
    universe,
    portfolio, -- The book's name.
    date,
    symbol,
    benchmark, -- The symbol, strategy or book that it is measured against.
    weight, -- Fraction of the account.
    benchmark_weight, -- Its weight in the benchmark.
    active_weight, -- The first less the second.
    is_of_gross -- True if the net value is unknown, so that fractions are of the gross value.
) as
select universe, portfolio, date, symbol, benchmark, weight, benchmark_weight, weight - benchmark_weight, is_of_gross
from book_weights
join book_returns using (universe, portfolio, date)
qualify bool_or(benchmark_weight <> 0) over (partition by universe, portfolio, date);

-- What each limit in the settings applies to, at every close on which it can be measured.
create view limit_usage (
    universe,
    portfolio, -- The book's name.
    date,
    limit_name, -- As in book_limits.
    subject, -- The symbol or the sector, or 'all' for a limit on the whole book.
    value, -- What was measured; negative for a short position, a net short sector or a negative beta.
    bound, -- The most that is allowed, either way.
    is_of_gross -- True if the net value is unknown, so that fractions are of the gross value.
) as
with
-- The day before an undated book's first night is only assumed.
first_days as (
    select universe, portfolio, min(applies_from) as first_day from book_snapshots group by universe, portfolio
),

measures as (
    select universe, portfolio, date, 'volatility' as limit_name, 'all' as subject, volatility as value from risk_forecasts
    union all
    select universe, portfolio, date, 'value_at_risk', 'all', value_at_risk from risk_forecasts
    union all
    select universe, portfolio, date, 'tracking_error', 'all', tracking_error from risk_forecasts
    union all
    select universe, portfolio, date, 'beta', 'all', beta from risk_forecasts
    union all
    select universe, portfolio, date, 'position', symbol, weight
    from book_weights
    anti join (select universe, symbol from book_positions where kind = 'currency') using (universe, symbol)
    where weight <> 0
    union all
    select universe, portfolio, date, 'sector', sector, sum(weight)
    from book_weights
    join sector_history using (universe, symbol)
    where start_date <= date and (end_date is null or end_date > date) and sector is not null and weight <> 0
    group by universe, portfolio, date, sector
)

select universe, portfolio, date, limit_name, subject, value, bound, is_of_gross
from measures
join book_limits using (universe, portfolio, limit_name)
join book_returns using (universe, portfolio, date)
join first_days using (universe, portfolio)
where value is not null and date >= first_day;

-- Every close at which a book was beyond one of the limits that the settings now have.
create view limit_breaches (
    universe,
    portfolio, -- The book's name.
    date,
    limit_name, -- As in book_limits.
    subject, -- The symbol or the sector, or 'all' for a limit on the whole book.
    value, -- What was measured; negative for a short position, a net short sector or a negative beta.
    bound, -- The most that is allowed, either way.
    is_of_gross, -- True if the net value is unknown, so that fractions are of the gross value.
    started_on -- The first of the trading days in a row on which it has been beyond it.
) as
with days as (
    select universe, date, row_number() over (partition by universe order by date) as number from trading_days
),

broken as (
    select *, number - row_number() over (partition by universe, portfolio, limit_name, subject order by date) as spell
    from limit_usage
    join days using (universe, date)
    where abs(value) > bound * (1 + 1e-9)
)

select
    universe,
    portfolio,
    date,
    limit_name,
    subject,
    value,
    bound,
    is_of_gross,
    min(date) over (partition by universe, portfolio, limit_name, subject, spell)
from broken;

-- In words, every close at which a book was beyond a limit or had lost more than its value at risk.
create view book_alerts (
    universe,
    portfolio, -- The book's name.
    date,
    kind, -- 'loss', or the limit's name.
    subject, -- As in limit_breaches; 'all' for a loss.
    started_on, -- As in limit_breaches; for a loss, its own day.
    severity, -- The loss or the measure, as a multiple of its bound.
    description -- What happened.
) as
with days as (
    select universe, date, lag(date) over (partition by universe order by date) as day_before from trading_days
),

losses as (
    select
        outcome.*,
        forecast.value_at_risk,
        forecast.is_of_gross,
        -- A position that the model does not cover may have caused the loss, or made up for it.
        least(outcome.total_return, outcome.total_return - outcome.uncovered_return) as worst_return
    from risk_outcomes as outcome
    semi join book_returns using (universe, portfolio, date)
    join days using (universe, date)
    join risk_forecasts as forecast
        on forecast.universe = outcome.universe and forecast.portfolio = outcome.portfolio and forecast.date = day_before
    where worst_return < -forecast.value_at_risk
)

select
    universe,
    portfolio,
    date,
    'loss',
    'all',
    date,
    -worst_return / value_at_risk,
    printf(
        'Book %s lost %.2f%%%s%s, beyond its value at risk of %.2f%%',
        portfolio,
        -100 * case when total_return < -value_at_risk then total_return else worst_return end,
        case when is_of_gross then ' of its gross value' else '' end,
        case when total_return < -value_at_risk then '' else ' on the positions that are modelled' end,
        100 * value_at_risk
    )
from losses
union all
select
    universe,
    portfolio,
    date,
    limit_name,
    subject,
    started_on,
    abs(value) / bound,
    printf(
        'Book %s is beyond its %s limit of %s: %s%s%s%s',
        portfolio,
        replace(limit_name, '_', ' '),
        case limit_name when 'beta' then printf('%g', bound) else printf('%g%%', 100 * bound) end,
        case when limit_name in ('position', 'sector') then subject || ' at ' else '' end,
        case limit_name when 'beta' then printf('%.3g', value) else printf('%.4g%%', 100 * value) end,
        case when is_of_gross then ' on its gross value' else '' end,
        case when started_on < date then ', since ' || started_on else '' end
    )
from limit_breaches;
