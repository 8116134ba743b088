select variable, other_variable, correlation
from correlations
where universe = $universe and study = $study and date = $day
