select window_days, date, excess_coherence
from coherence
where universe = $universe and basket = 'all'
order by window_days, date
