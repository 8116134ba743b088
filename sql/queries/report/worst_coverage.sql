select date, n_members, n_priced, count(*) over () as n_days, max(date) over () as last_day, has_leavers
from coverage
join membership_records using (universe)
where universe = $universe and date >= $since and is_incomplete
order by n_priced / n_members, date
limit 1
