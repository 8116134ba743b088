-- The last close by $day, the last day of its month up to then whose model is stored in full, and the first such day.
with last_close as (
    select max(date) as day from trading_days where universe = $universe and date <= $day
)

select
    day,
    max(date) filter (where date between date_trunc('month', day) and day) as full_day,
    min(date) as first_day
from last_close
left join risk_models on universe = $universe
group by day
