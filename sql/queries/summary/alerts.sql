select basket, kind, direction, started_on
from coherence_alerts
where universe = $universe and is_active
order by basket <> 'all', started_on desc, basket, kind
