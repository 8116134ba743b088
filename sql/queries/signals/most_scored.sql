-- For each of some days, the most members that a signal had values for on one day of the year up to that day.
with counts as (
    select date, count(*) as n_scored
    from signals
    join memberships using (universe, symbol)
    where universe = $universe and signal = $signal and date >= $first_day::date - 365
        and start_date <= date and date < coalesce(end_date, date '9999-12-31')
    group by date
)

select day, coalesce(max(n_scored), 0) as most_scored
from (select unnest($days::date[]) as day) as days
left join counts on date between day - 365 and day
group by day
