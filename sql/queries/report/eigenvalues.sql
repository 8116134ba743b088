select component, eigenvalue, variance_share, cumulative_share
from eigenvalues
where universe = $universe and study = $study and date = $day
order by component
