-- The splits of $symbols after $since: those in the overrides file, those that the source lists, and those that cleaning
-- found. The ratio of a split that was found is only approximate, since it is worked back from the mended return.
with bars as (
    select symbol, date, split, total_return, source_return
    from history.prices
    where universe = $universe and retired_run is null and date > $since and symbol in (select unnest($symbols::varchar[]))
),

told as (
    select symbol, date, split from overrides where universe = $universe and split is not null
)

select symbol, date, told.split, false as is_approximate
from told
semi join bars using (symbol, date)
union all
select symbol, date, split, false as is_approximate
from bars
-- A source may list a split some days away from the jump, which is the day that the overrides file gives.
where split > 0 and not exists (
    select 1 from told
    where told.symbol = bars.symbol
        and (told.date = bars.date or (abs(told.date - bars.date) <= 30 and abs(told.split / bars.split - 1) < 0.01))
)
union all
select symbol, date, (1 + total_return) / (1 + source_return) as split, true as is_approximate
from bars
semi join (select symbol, date from data_issues where universe = $universe and kind = 'unlisted_split') as found
    using (symbol, date)
where total_return is not null and source_return is not null
