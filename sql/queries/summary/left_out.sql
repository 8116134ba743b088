-- The last returns study that leaves out over a tenth of the members, if it is the latest day's or this run wrote it.
with studies as (
    select date, n_variables, n_members
    from history.factor_studies
    join coverage using (universe, date)
    where universe = $universe and study = 'returns' and retired_run is null
        and (date = $day or added_run = (select max(run_id) from runs))
        and n_members - n_variables > n_members / 10
),

reasons as (
    select
        date,
        count(*) as n_listed,
        count(*) filter (where reason = 'delisted') as n_delisted,
        count(*) filter (where reason = 'does not vary') as n_constant
    from study_exclusions
    where universe = $universe and study = 'returns'
    group by date
)

select
    date,
    n_members,
    n_members - n_variables as n_left_out,
    n_left_out - coalesce(n_listed, 0) as n_unpriced,
    coalesce(n_delisted, 0) as n_delisted,
    coalesce(n_constant, 0) as n_constant,
    coalesce(n_listed - n_delisted - n_constant, 0) as n_short,
    count(*) over () - 1 as n_earlier
from studies
left join reasons using (date)
order by date desc
limit 1
