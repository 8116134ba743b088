-- The signals that no stronger one stands for, strongest first. No two correlate above verdicts.max_correlation.
create view signals_to_keep (
    universe,
    rank, -- 1 for the largest t-statistic, of either sign.
    signal,
    verdict, -- At that horizon. A signal that is within noise is listed too, since it is no duplicate.
    horizon_days, -- The horizon of its largest t-statistic.
    mean_ic, -- At that horizon.
    t_statistic, -- At that horizon.
    net_spread, -- At that horizon.
    n_duplicates, -- How many others it stands for.
    duplicates, -- Their names, nearest first.
    min_correlation, -- The weakest of its correlations with them, without the sign; null if it has no duplicates.
    caveat, -- What qualifies its verdict at that horizon, as in signal_summary.
    beta, -- At that horizon.
    alpha -- At that horizon.
) as
with best as (
    select universe, signal, verdict, horizon_days, mean_ic, t_statistic, net_spread, caveat, beta, alpha
    from signal_summary
    qualify row_number() over (partition by universe, signal order by abs(t_statistic) desc nulls last, horizon_days) = 1
),

kept as (
    select
        universe,
        kept_signal as signal,
        count(*) - 1 as n_duplicates,
        string_agg(signal, ', ' order by abs(correlation) desc, signal) filter (where signal <> kept_signal) as duplicates,
        min(abs(correlation)) filter (where signal <> kept_signal) as min_correlation
    from signal_clusters
    group by universe, kept_signal
)

select
    universe,
    row_number() over (partition by universe order by abs(t_statistic) desc nulls last, signal),
    signal,
    verdict,
    horizon_days,
    mean_ic,
    t_statistic,
    net_spread,
    n_duplicates,
    duplicates,
    min_correlation,
    caveat,
    beta,
    alpha
from kept
left join best using (universe, signal);

-- How fast each signal goes stale: its mean IC against one day's return, by how late it is traded.
create view signal_decay (
    universe,
    signal,
    delay_days, -- As in signal_delays.
    mean_ic, -- Over the whole record.
    n_days -- Days in that mean.
) as
select universe, signal, delay_days, round(avg(ic), 12), count(*) from signal_delays group by universe, signal, delay_days;

-- Each quantile's mean return over the whole record.
create view signal_quantile_summary (
    universe,
    signal,
    horizon_days, -- As in signal_ic.
    quantile, -- 1 for the lowest values.
    mean_return, -- Over horizon_days, and so not annualised.
    excess_return, -- Less the mean of all quantiles' symbols.
    n_days -- Days in those means.
) as
select universe, signal, horizon_days, quantile, round(avg(mean_return), 12), round(avg(excess_return), 12), count(*)
from signal_quantiles
group by universe, signal, horizon_days, quantile;

-- The member days that each signal's verdict leaves out, by reason.
create view signal_left_out (
    universe,
    signal,
    horizon_days, -- As in signal_ic.
    reason, -- As in signal_exclusions.
    n_rows -- Member days.
) as
select universe, signal, horizon_days, reason, sum(n_symbols)::bigint
from signal_exclusions
group by universe, signal, horizon_days, reason;
