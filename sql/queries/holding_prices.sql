-- The holdings that apply on $since or later, each with its last price in the universe's currency and return index on its date.
with
current_holdings as (
    select symbol, date, is_dated, unit, amount
    from holdings
    where universe = $universe
    qualify date >= coalesce(max(date) filter (where date <= $since) over (), date)
),

held_prices as (
    select symbol, date, close, fx_rate, split, is_observed, total_return, return_index
    from prices
    where universe = $universe and symbol in (select symbol from current_holdings)
),

bars as (
    select
        symbol,
        date,
        close * coalesce(fx_rate, 1) as price,
        return_index,
        (1 + total_return) * lag(price) over (partition by symbol order by date) / price as jump
    from held_prices
    where is_observed
),

-- A split shows on the first observed bar from its day on.
splits as (
    select bars.symbol, bars.date, bars.jump, product(listed.split) as split
    from (select symbol, date, split from held_prices where split > 0) as listed
    asof join bars on listed.symbol = bars.symbol and listed.date <= bars.date
    group by bars.symbol, bars.date, bars.jump
),

-- Where the close does not jump at a split, the source has restated earlier closes in the new shares.
restating_splits as (
    select symbol, date, split from splits where jump > 0 and abs(ln(jump)) < abs(ln(jump / split))
)

select
    held.symbol,
    held.date,
    held.is_dated,
    held.unit,
    held.amount,
    bars.return_index,
    bars.price * (
        select coalesce(product(later.split), 1)
        from restating_splits as later
        where later.symbol = held.symbol and later.date > bars.date
    ) as price
from current_holdings as held
asof left join bars on held.symbol = bars.symbol and held.date >= bars.date
order by held.date, held.symbol
