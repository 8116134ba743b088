select cluster_id, indicator, n_duplicates, duplicates, max_distance
from indicators_to_keep
where universe = $universe and study = $study
order by cluster_id
