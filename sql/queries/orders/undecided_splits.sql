-- The possible splits of $symbols that the overrides file does not decide, each with the first usable close after it.
with undecided as (
    select symbol, date
    from data_issues
    anti join (
        select symbol, date from overrides where universe = $universe and coalesce(split, close) is not null
    ) as decided using (symbol, date)
    where universe = $universe and kind = 'possible_split' and symbol in (select unnest($symbols::varchar[]))
),

closes as (
    select symbol, date
    from history.prices
    where universe = $universe and retired_run is null and is_observed and symbol in (select symbol from undecided)
)

select undecided.symbol, undecided.date, closes.date as next_close_on
from undecided
asof left join closes on undecided.symbol = closes.symbol and undecided.date < closes.date
order by undecided.date, undecided.symbol
