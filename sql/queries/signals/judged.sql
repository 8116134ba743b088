-- Each signal and horizon that has been judged, with the member days that were left out. Its record runs from the
-- first day to the last on which enough members had a value, even if all of them had the same one.
select
    signal,
    horizon_days,
    sum(n_left_out)::bigint as n_left_out,
    min(date) filter (where has_values) as first_date,
    max(date) filter (where has_values) as last_date
from (
    select signal, horizon_days, date, 0 as n_left_out, true as has_values from signal_ic where universe = $universe
    union all
    select signal, horizon_days, date, n_symbols as n_left_out, reason = 'no variation' as has_values
    from signal_exclusions
    where universe = $universe
)
group by signal, horizon_days
order by signal, horizon_days
