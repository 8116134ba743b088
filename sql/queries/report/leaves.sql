-- A study's variables, in the order of its dendrogram.
with named as (
    select symbol as variable, name, sector from symbols where universe = $universe and $study = 'returns'
)

select variable, name, sector, cluster_id, tree_cluster, is_representative, distance_to_representative, leaf_node
from clusters
left join named using (variable)
where universe = $universe and study = $study and date = $day
order by leaf_order
