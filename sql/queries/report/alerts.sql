-- A warehouse that is still in format 1 lacks the column direction.
select basket, kind, if(peak_score < 0, 'fall', 'rise') as direction, started_on, last_day, peak_score, is_active
from coherence_alerts
where universe = $universe and (basket = 'all' or is_active)
order by basket <> 'all', started_on, basket, kind
