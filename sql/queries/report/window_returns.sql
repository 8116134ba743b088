-- The returns that the study took, with their places in a matrix of days by leaves.
with days as (
    select date, row_number() over (order by date) - 1 as day_number
    from trading_days
    where universe = $universe and date between $first_day and $day
),

leaves as (
    select variable as symbol, leaf_order - 1 as leaf_number
    from clusters
    where universe = $universe and study = 'returns' and date = $day
)

select day_number, leaf_number, total_return
from prices
join days using (date)
join leaves using (symbol)
where universe = $universe and date between $first_day and $day and total_return is not null and not spans_gap
