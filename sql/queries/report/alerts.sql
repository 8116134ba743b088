select basket, kind, started_on, last_day, peak_score, is_active
from coherence_alerts
where universe = $universe and (basket = 'all' or is_active)
order by basket <> 'all', started_on, basket, kind
