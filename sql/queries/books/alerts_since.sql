-- Each loss and each spell beyond a limit, on its last day from $day on. With no $day, only those of the latest day.
with latest as (
    select max(date) as last_day, min(date) filter (where date > $day::date) as first_new_day
    from trading_days
    where universe = $universe
)

select universe, portfolio, date, kind, subject, started_on, description, first_new_day, date = last_day as is_open
from book_alerts, latest
where universe = $universe and date >= least($day::date, last_day)
qualify date = max(date) over (partition by portfolio, kind, subject, started_on)
order by is_open desc, severity desc, description
