-- The observed closes of $symbols since $since, in the universe's currency and for the shares of their own day.
with
held_prices as (
    select symbol, date, close, fx_rate, split, is_observed, total_return, return_index
    from prices
    where universe = $universe and symbol in (select unnest($symbols::varchar[])) and date >= $since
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

listed as (
    select symbol, date, coalesce(told.split, held_prices.split) as split
    from held_prices
    left join (select symbol, date, split from overrides where universe = $universe) as told using (symbol, date)
    where coalesce(told.split, held_prices.split) > 0
),

-- A split shows on the first observed bar from its day on.
splits as (
    select bars.symbol, bars.date, product(listed.split) as split
    from listed
    asof join bars on listed.symbol = bars.symbol and listed.date <= bars.date
    group by bars.symbol, bars.date
)

select
    symbol,
    date,
    return_index,
    -- Where the close does not jump at a split, the source has restated earlier closes in the new shares.
    price * coalesce(product(split) filter (where jump > 0 and abs(ln(jump)) < abs(ln(jump / split))) over later, 1) as close
from bars
left join splits using (symbol, date)
window later as (partition by symbol order by date rows between 1 following and unbounded following)
order by date, symbol
