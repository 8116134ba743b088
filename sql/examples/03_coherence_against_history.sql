/* How tightly is each basket moving together, against its own history? */
select
    universe, basket, window_days, excess_coherence, month_change, share_below, last_higher_on,
    active_alerts, alert_directions
from coherence_today
order by universe, window_days, share_below desc, basket;
