select indicator, cluster_id, duplicates, min_correlation
from indicators_to_keep
where universe = $universe and study = $study
order by rank
