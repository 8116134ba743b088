-- The last version of each bar that came from Yahoo, which may not serve it again. Retired bars count if they lie
-- before or after the symbol's current ones: a change of settings retired those, and undoing it brings them back.
with versions as (
    select prices.*, prices.retired_run is null as is_current
    from history.prices
    semi join history.universes
        on universes.universe = prices.universe
        and universes.source = 'yahoo'
        and coalesce(prices.added_run < universes.retired_run, true)
        and coalesce(universes.added_run < prices.retired_run, true)
    where prices.universe = $universe and symbol in (select unnest($symbols)) and date between $start and $until
),

current_days as (
    select symbol, min(date) as first_day, max(date) as last_day from versions where is_current group by symbol
)

select
    symbol,
    date,
    arg_max_null(columns(['open', 'high', 'low', 'close', 'volume', 'dividend', 'split']), added_run),
    -- A bar has no return while `start` makes it the first, so take the last that it had.
    arg_max(source_return, added_run) as source_return
from versions
left join current_days using (symbol)
group by symbol, date, first_day, last_day
having bool_or(is_current) or (count(versions.close) > 0 and coalesce(date not between first_day and last_day, true))
order by symbol, date
