-- The bars of $symbols that this run has added, removed or changed. A change of the return index alone does not count,
-- since one corrected dividend moves that on every later day.
with versions as (
    select symbol, date, close, fx_rate, split, is_observed, round(total_return, 9) as total_return
    from history.prices
    where universe = $universe and symbol in (select unnest($symbols::varchar[])) and $run_id in (added_run, retired_run)
    group by all
    having count(*) = 1
)

select distinct symbol, date from versions order by date
