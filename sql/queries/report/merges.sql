select node, left_node, right_node, height
from cluster_merges
where universe = $universe and study = $study and date = $day
order by step
