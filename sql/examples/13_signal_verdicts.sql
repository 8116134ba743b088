/* Which signals predict anything, and what is left of that after costs? */
select universe, signal, horizon_days, verdict, caveat, mean_ic, t_statistic, spread, beta, alpha, turnover, net_spread
from signal_summary
order by universe, abs(t_statistic) desc nulls last, signal, horizon_days;
