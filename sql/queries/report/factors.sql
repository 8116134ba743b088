select factor_id, label, leading_variables, variance_share, congruence, is_new
from factors
where universe = $universe and study = $study and date = $day
order by variance_share desc, factor_id
