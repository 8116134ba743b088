-- From a month before $day on, since a file may come late. With no $day, only those of the latest day.
with days as (
    select date, lag(date) over (order by date) as day_before, max(date) over () as last_day
    from trading_days
    where universe = $universe
)

select universe, portfolio, alerts.date, kind, subject, started_on, day_before as eve, alerts.date = last_day as is_open, description
from book_alerts as alerts
join days on days.date = started_on
where universe = $universe and alerts.date >= least($day::date - 31, last_day)
order by is_open desc, alerts.date desc, severity desc, description
