-- For each of some days, a symbol's last known market cap over its total-return index on the day of that cap.
-- A cap that has expired is returned too, and marked.
with caps as (
    select symbol, date as day, date as known_on, value from attributes
    where universe = $universe and attribute = $attribute and (value > 0 or value is null)
),

states as (
    select symbol, day, value is null as is_expired
    from (select symbol, unnest($days::date[]) as day from (select distinct symbol from caps))
    asof join caps using (symbol, day)
),

last_known as (
    select symbol, day, is_expired, known_on, value
    from states
    asof join (from caps where value is not null) as reported using (symbol, day)
),

levels as (
    select symbol, date as known_on, return_index
    from history.prices
    where universe = $universe and retired_run is null and return_index > 0
)

select symbol, day as date, last_known.known_on, is_expired, value / return_index as per_level
from last_known
asof join levels using (symbol, known_on)
