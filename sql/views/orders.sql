-- The rebalances that are due. Each stays here until its book's positions change, or the next rebalance comes.
create view open_rebalances (
    universe,
    portfolio, -- The book's name.
    strategy,
    date, -- The rebalance day, under which orders and order_summaries have its rows.
    is_overdue, -- True if that day is before the last close, so that its orders have old prices.
    has_orders, -- Whether the orders of that day still apply. If not, and with no problem, `eigenmart orders` works out new ones.
    void_reason, -- As in overdue_rebalances.
    problem -- Why no orders can be worked out at the last close, with the cure; null if they can.
) as
with latest as (
    select universe, max(date) as date from trading_days group by universe
)

select
    universe,
    portfolio,
    strategy,
    date,
    false as is_overdue,
    problem is null as has_orders,
    null::varchar as void_reason,
    problem
from order_summaries
semi join latest using (universe, date)
union all
select
    universe,
    portfolio,
    strategy,
    decided_on as date,
    true as is_overdue,
    has_orders and problem is null as has_orders,
    void_reason,
    problem
from overdue_rebalances
anti join (select universe, date as decided_on from latest) using (universe, decided_on);
