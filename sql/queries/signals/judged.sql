-- Each signal and horizon that has been judged, with the member days that were left out.
select signal, horizon_days, sum(n_left_out)::bigint as n_left_out
from (
    select signal, horizon_days, 0 as n_left_out from signal_ic where universe = $universe
    union all
    select signal, horizon_days, n_symbols from signal_exclusions where universe = $universe
)
group by signal, horizon_days
order by signal, horizon_days
