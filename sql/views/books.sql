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

-- How much of a book each limit in the settings cannot measure, on every day of the book's record.
create view limit_coverage (
    universe,
    portfolio, -- The book's name.
    date,
    limit_name, -- As in book_limits.
    is_all_cash, -- True if the book holds nothing but cash in the universe's currency.
    unmeasured_share, -- The part of the gross exposure that the limit cannot measure; null if a line's size is unknown.
    reason -- Why the limit cannot be checked; null if enough of the book is measured.
) as
with
last_days as (
    select universe, max(date) as last_day from trading_days group by universe
),

snapshots as (
    select
        universe,
        portfolio,
        date as snapshot_on,
        applies_from,
        lead(applies_from, 1, date '9999-12-31') over (partition by universe, portfolio order by applies_from) as replaced_on,
        nullif(coalesce(account_value, gross_value), 0) as size
    from book_snapshots
    semi join book_limits using (universe, portfolio)
    where applies_from is not null
),

-- The day before an undated book's first night is only assumed, so it has no snapshot and is left out.
days as (
    select
        universe,
        portfolio,
        date,
        snapshot_on,
        bool_or(total_return <= -1 and date > applies_from)
            over (partition by universe, portfolio, snapshot_on order by date) as was_wiped_out
    from book_returns
    join snapshots using (universe, portfolio)
    where date >= applies_from and date < replaced_on
),

-- book_weights has only the premium of an option that is not modelled, which says little about what is at stake.
-- An option that has expired may have lapsed or become shares, so its delta says as little.
derivatives as (
    select
        universe,
        portfolio,
        snapshot_on,
        symbol,
        underlying is not null as is_modelled,
        expiry,
        abs(coalesce(notional / size, case when kind = 'future' then nullif(exposure, 0) end)) as notional_weight
    from (select *, date as snapshot_on from book_positions) as lines
    join snapshots using (universe, portfolio, snapshot_on)
    where kind in ('option', 'future') and shares is distinct from 0
        and (underlying is null or (kind = 'option' and expiry is not null))
),

notionals as (
    select
        universe,
        portfolio,
        date,
        sum(notional_weight) as notional_weight,
        bool_or(not is_modelled) as has_unmodelled,
        bool_or(expiry < date) as has_expired,
        min(symbol) filter (where notional_weight is null) as unsized_derivative
    from derivatives
    join days using (universe, portfolio, snapshot_on)
    where not is_modelled or expiry < date
    group by universe, portfolio, date
),

delisted as (
    select universe, portfolio, date, sum(abs(weight)) as delisted_weight
    from stale_positions
    where is_delisted
    group by universe, portfolio, date
),

stale as (
    select universe, portfolio, stale_positions.date, symbol, covered.model_date is not null as is_covered
    from stale_positions
    asof left join (select distinct universe, date, date as model_date from risk_symbols) as models using (universe, date)
    left join (select universe, date as model_date, symbol from risk_symbols) as covered using (universe, model_date, symbol)
    where not is_delisted
),

foreign_cash as (
    select distinct universe, symbol, true as is_foreign_cash from book_positions where kind = 'currency'
),

held as (
    select
        weights.universe,
        weights.portfolio,
        weights.date,
        weights.symbol,
        abs(weights.weight) as size,
        derivatives.symbol is not null as is_derivative,
        stale.symbol is not null as is_stale,
        stale.is_covered,
        sectors.sector is null and is_foreign_cash is null as lacks_sector
    from book_weights as weights
    join days using (universe, portfolio, date)
    left join (from derivatives where not is_modelled) as derivatives using (universe, portfolio, snapshot_on, symbol)
    left join stale using (universe, portfolio, date, symbol)
    left join foreign_cash using (universe, symbol)
    left join sector_history as sectors
        on (sectors.universe, sectors.symbol) = (weights.universe, weights.symbol)
        and sectors.start_date <= weights.date
        and coalesce(sectors.end_date, date '9999-12-31') > weights.date
    where weights.weight is distinct from 0
),

sums as (
    select
        universe,
        portfolio,
        date,
        sum(size) filter (where not is_derivative) as plain_weight,
        sum(size) filter (where is_derivative) as derivative_weight,
        sum(size) filter (where is_stale and not is_derivative) as stale_weight,
        sum(size) filter (where not is_covered and not is_derivative) as stale_uncovered_weight,
        sum(size) filter (where lacks_sector and not is_derivative and not is_stale) as sectorless_weight,
        min(symbol) filter (where size is null and not is_derivative) as unsized_position
    from held
    group by universe, portfolio, date
),

shares as (
    select
        universe,
        portfolio,
        date,
        limit_name,
        was_wiped_out,
        notional_weight > 0 as has_notional,
        has_unmodelled,
        has_expired,
        stale_weight > 0 as has_stale,
        delisted_weight > 0 as has_delisted,
        error is not null and date = last_day as is_refused,
        limit_name not in ('position', 'sector') and uncovered_weight is null as lacks_forecast,
        coalesce(unsized_position, unsized_derivative) as unsized_symbol,
        coalesce(notional_weight, 0) + coalesce(delisted_weight, 0) as outside_weight,
        coalesce(plain_weight, 0) + outside_weight as gross_exposure,
        greatest(
            case limit_name
                when 'position' then 0
                when 'sector' then sectorless_weight
                else coalesce(uncovered_weight - coalesce(derivative_weight, 0) - coalesce(stale_uncovered_weight, 0), plain_weight)
            end,
            0
        ) as unmodelled_weight,
        least(unmodelled_weight + coalesce(stale_weight, 0) + outside_weight, gross_exposure) as unmeasured_exposure,
        coalesce(unmeasured_exposure / nullif(gross_exposure, 0), 0) as known_share,
        gross_exposure = 0 and unsized_symbol is null as is_empty
    from days
    join book_limits using (universe, portfolio)
    join last_days using (universe)
    left join books using (universe, portfolio)
    left join sums using (universe, portfolio, date)
    left join notionals using (universe, portfolio, date)
    left join delisted using (universe, portfolio, date)
    left join (select universe, portfolio, date, uncovered_weight from risk_forecasts) as forecasts
        using (universe, portfolio, date)
)

select
    universe,
    portfolio,
    date,
    limit_name,
    is_empty and was_wiped_out is not true as is_all_cash,
    case when unsized_symbol is null then known_share end as unmeasured_share,
    case
        when is_refused then 'the book''s newest file was refused, so what it holds is unknown'
        when unsized_symbol is not null then 'the size of ' || unsized_symbol || ' is unknown'
        when is_empty and was_wiped_out then 'the account has lost all of its value'
        when known_share <= 0.05 + 1e-9 then null
        when lacks_forecast then 'there is no risk forecast, so 100% of the gross exposure is unmeasured'
        else printf(
            '%.1f%% of the gross exposure is unmeasured, in %s%s',
            100 * known_share,
            concat_ws(
                ', and in ',
                case when has_unmodelled or unmodelled_weight > 1e-9 then
                    case limit_name
                        when 'position' then 'options or futures that are not modelled'
                        when 'sector' then 'holdings that have no sector or are not modelled'
                        else 'holdings that the risk model does not cover'
                    end
                end,
                case when has_stale then 'holdings that have had no close for five trading days' end,
                case when has_delisted then 'holdings whose delisting has no final_return in the overrides file' end,
                case when has_expired then 'options that have expired' end
            ),
            case when has_notional then ' (derivatives count by their notional)' else '' end
        )
    end as reason
from shares;

-- What was measured against each limit in the settings. limit_usage adds whether enough of the book was measured.
create view limit_readings (
    universe,
    portfolio, -- The book's name.
    date,
    limit_name, -- As in book_limits.
    subject, -- The symbol or the sector, or 'all' for a limit on the whole book.
    value, -- What was measured; negative for a short position, a net short sector or a negative beta.
    bound, -- The most that is allowed, either way.
    is_broken -- True if the value is beyond the bound.
) as
with
measures as (
    select
        universe,
        portfolio,
        date,
        unnest(['volatility', 'value_at_risk', 'tracking_error', 'beta']) as limit_name,
        'all' as subject,
        unnest([volatility, value_at_risk, tracking_error, beta]) as value
    from risk_forecasts
    union all
    select universe, portfolio, date, 'position', symbol, weight
    from book_weights
    anti join (select universe, symbol from book_positions where kind = 'currency') using (universe, symbol)
    where weight is distinct from 0
    union all
    select universe, portfolio, date, 'sector', sector, sum(weight)
    from book_weights
    join sector_history using (universe, symbol)
    where start_date <= date and (end_date is null or end_date > date) and sector is not null and weight <> 0
    group by universe, portfolio, date, sector
),

-- The day before an undated book's first night is only assumed, and is left out.
first_days as (
    select universe, portfolio, min(applies_from) as first_day from book_snapshots group by universe, portfolio
)

select universe, portfolio, date, limit_name, subject, value, bound, abs(value) > bound * (1 + 1e-9) as is_broken
from measures
join book_limits using (universe, portfolio, limit_name)
join first_days using (universe, portfolio)
where date >= first_day and value is not null;

-- Each limit in the settings and its state, on every day of the book's record.
create view limit_usage (
    universe,
    portfolio, -- The book's name.
    date,
    limit_name, -- As in book_limits.
    subject, -- The symbol or the sector. It is 'all' for a limit on the whole book, and where there is no symbol or sector.
    value, -- What was measured; negative for a short position, a net short sector or a negative beta, and null if nothing was.
    bound, -- The most that is allowed, either way.
    is_of_gross, -- True if the net value is unknown, so that fractions are of the gross value.
    state, -- 'broken' if the measured part of the book is beyond the bound; else 'not checked' if there is a reason; else 'within'.
    unmeasured_share, -- As in limit_coverage. Over 0.05, the limit is not checked.
    reason -- Why the limit is not checked; null in the other states.
) as
with readings as (
    select
        *,
        case
            when reason is not null then reason
            when value is null and (limit_name = 'tracking_error' or (limit_name = 'beta' and not is_all_cash))
                then 'the book has no benchmark that the risk model covers'
        end as why_unchecked
    from limit_coverage
    join book_limits using (universe, portfolio, limit_name)
    left join (select * exclude (bound) from limit_readings) as measured using (universe, portfolio, date, limit_name)
)

select
    universe,
    portfolio,
    date,
    limit_name,
    coalesce(subject, 'all') as subject,
    -- A limit that is checked and has no reading is that of a book of cash, which has no risk.
    coalesce(value, case when why_unchecked is null then 0 end) as value,
    bound,
    is_of_gross,
    case when is_broken then 'broken' when why_unchecked is null then 'within' else 'not checked' end as state,
    unmeasured_share,
    case when is_broken is not true then why_unchecked end as reason
from readings
join book_returns using (universe, portfolio, date);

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
    from limit_readings
    join book_returns using (universe, portfolio, date)
    join days using (universe, date)
    where is_broken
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
