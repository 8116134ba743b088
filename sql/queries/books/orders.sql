-- Each open rebalance, with the totals of its orders if those still apply.
select open_rebalances.*, summaries.* exclude (universe, portfolio, strategy, date, problem)
from open_rebalances
left join order_summaries as summaries
    on (summaries.universe, summaries.portfolio, summaries.date)
        = (open_rebalances.universe, open_rebalances.portfolio, open_rebalances.date)
    and has_orders
order by open_rebalances.universe, open_rebalances.portfolio
