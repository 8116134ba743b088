-- The strategies' latest rebalances that no run showed as due, because one run added both their day and the next.
-- A first build has missed nothing. Where a book follows a strategy, open_rebalances says what is left to do instead.
with days as (
    select date, added_run = lead(added_run) over (order by date) and added_run > min(added_run) over () as is_caught_up
    from history.trading_days
    where universe = $universe and retired_run is null and date <= $day
),

latest as (
    select strategy, max(date) as date from portfolio_weights where universe = $universe and is_rebalance group by strategy
)

select date, list(strategy order by strategy) as strategies
from latest
join days using (date)
where is_caught_up and $universe not in (select universe from order_summaries)
group by date
order by date
