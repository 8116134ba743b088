/* Which cluster is a symbol in, and which symbols are most like it? TEC1 is from the demo. */
select universe, cluster_id, rank, neighbour, neighbour_sector, correlation, is_same_cluster
from neighbours_today
where symbol = 'TEC1'
order by universe, rank;
