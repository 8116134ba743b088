-- The options that each book holds on each of $days, if book_weights counts them under their underlying.
-- Sizes are fractions of the account on that day, prices are fractions of the strike, and moneyness is the underlying's
-- price over the strike. The underlying drifts from the snapshot with its total return, as it does in book_weights.
with
snapshots as (
    select
        portfolio,
        date as snapshot_on,
        applies_from,
        -- On its first night, an undated book is also taken to have been held the day before.
        case when applies_from = min(applies_from) over by_book then date '0001-01-01' else applies_from end as held_from,
        lead(applies_from, 1, date '9999-12-31') over (by_book order by applies_from) as replaced_on,
        unit,
        case when is_of_gross then gross_value else account_value end as snapshot_size
    from book_snapshots
    where universe = $universe and applies_from is not null
    window by_book as (partition by portfolio)
),

days as (
    select portfolio, date, case when is_of_gross then gross_value else account_value end as size
    from book_returns
    where universe = $universe and date in (select unnest($days::date[]))
),

lines as (
    select portfolio, date as snapshot_on, symbol, underlying, value, exposure, notional, exercise_value, is_call, expiry
    from book_positions
    where universe = $universe and kind = 'option' and underlying is not null and notional <> 0
),

held as (
    select
        lines.*,
        days.date,
        -- Weights and values on that day before are those of the snapshot, while shares are valued at that day's close.
        case when days.date < applies_from and unit <> 'shares' then snapshot_on else days.date end as valued_on,
        snapshot_size,
        -- A snapshot in a currency that the universe no longer has gives the account no size in money.
        coalesce(size / snapshot_size, 1) as account_growth
    from days
    join snapshots using (portfolio)
    join lines using (portfolio, snapshot_on)
    where days.date >= held_from and days.date < replaced_on
),

bars as (
    select symbol as underlying, date, total_return, return_index, coalesce(fx_rate, 1) as fx_rate
    from prices
    where universe = $universe and is_observed and symbol in (select underlying from held)
),

drifted as (
    select
        held.*,
        coalesce(latest.return_index / earlier.return_index, 1) as growth,
        coalesce(latest.fx_rate / earlier.fx_rate, 1) as currency_growth
    from held
    asof left join bars as earlier on held.underlying = earlier.underlying and held.snapshot_on >= earlier.date
    asof left join bars as latest on held.underlying = latest.underlying and held.valued_on >= latest.date
),

-- A delisting turns a position into cash, with the options on it. Only the same company can come back.
gone as (
    select symbol, gone_on, case when back.total_return is not null then back_on end as back_on
    from delistings
    left join bars as back on back.underlying = delistings.symbol and back.date = delistings.back_on
    where universe = $universe
)

select
    portfolio,
    date,
    symbol,
    underlying,
    exposure * growth / account_growth as exposure,
    exercise_value * currency_growth / (snapshot_size * account_growth) as exercise_weight,
    is_call,
    notional * growth / nullif(exercise_value * currency_growth, 0) as moneyness,
    (expiry - greatest(date, snapshot_on)) / 365 as years,
    value / nullif(exercise_value, 0) as snapshot_price,
    notional / nullif(exercise_value, 0) as snapshot_moneyness,
    (expiry - snapshot_on) / 365 as snapshot_years
from drifted
where account_growth > 0
    and not exists (
        from gone
        where gone.symbol = drifted.underlying
            and gone_on > drifted.snapshot_on and gone_on <= drifted.date and coalesce(back_on > drifted.date, true)
    )
order by date, portfolio, symbol
