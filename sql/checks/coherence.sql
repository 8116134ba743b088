-- Coherence and its noise floor lie between 0 and 1.
select universe, basket, window_days, date, coherence, noise_floor
from coherence
where universe = $universe and date >= $since and (coherence between 0 and 1 + 1e-6 and noise_floor between 0 and 1) is not true
