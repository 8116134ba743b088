-- Each factor's running average as the latest month start before $before left it.
with earlier as (
    select date, factor_id, variable, average_loading
    from factor_memory
    where universe = $universe and study = $study and date < $before
),

last_seen as (
    select factor_id, max(date) as date from earlier group by factor_id
)

select factor_id, variable, average_loading
from earlier
join last_seen using (factor_id, date)
order by factor_id, variable
