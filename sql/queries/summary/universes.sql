with days as (
    select universe, max(date) as last_day, count(*) as n_days from trading_days group by universe
),

members as (
    select universe, count(*) as n_members
    from memberships
    join symbols using (universe, symbol)
    where end_date is null
    group by universe
)

select
    universe,
    status,
    error,
    causes,
    last_day,
    n_closes_behind,
    n_days,
    coalesce(n_members, 0) as n_members,
    is_simulated,
    benchmark,
    days_per_year,
    universe in (select universe from books) as has_books
from run_universes
left join days using (universe)
left join members using (universe)
left join universes using (universe)
where run_id = (select max(run_id) from runs)
order by universe
