select n_symbols, window_days, return_days, min(noise_floor) as noise_floor
from coherence
where universe = $universe
group by n_symbols, window_days, return_days
