-- Each signal at the horizon of its strongest record, strongest first.
select signal, is_built_in, verdict, caveat, horizon_days, mean_ic, t_statistic, net_spread, beta, alpha, n_tests
from signal_summary
where universe = $universe
qualify row_number() over (partition by signal order by abs(t_statistic) desc nulls last, horizon_days) = 1
order by is_built_in, abs(t_statistic) desc nulls last, signal
