-- Bars on trading days, with their positions in the panel's arrays.
with days as (
    select date, (row_number() over (order by date) - 1)::integer as day_number
    from trading_days
    where universe = $universe and date >= $since
),

numbered_symbols as (
    select symbol, (row_number() over (order by symbol) - 1)::integer as symbol_number
    from symbols
    where universe = $universe
)

select
    day_number,
    symbol_number,
    total_return,
    return_index,
    true as has_bar,
    is_observed,
    coalesce(spans_gap, false) as spans_gap,
    try_cast(case when is_observed then traded_value * coalesce(fx_rate, 1) end as float) as dollar_volume
from history.prices
join days using (date)
join numbered_symbols using (symbol)
where universe = $universe and date >= $since and retired_run is null
