select basket, if(basket = 'all', 'All members', basket) as name, kind, direction, started_on, last_day, is_active
from coherence_alerts
where universe = $universe
order by is_active desc, is_active and basket = 'all' desc, started_on desc, basket, kind
