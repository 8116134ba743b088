-- The date of the file's one snapshot, if it was first read within a week of that day, as a night's export is.
with first_read as (
    select date, min(added_run) as run_id
    from history.book_snapshots
    where universe = $universe and portfolio = $portfolio
    group by date
)

select date
from first_read
where (select count(distinct date) from holdings where universe = $universe and portfolio = $portfolio) = 1
    and date + 7 >= (select max(date) from history.trading_days where universe = $universe and added_run <= run_id)
