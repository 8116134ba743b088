select true as is_rotated, factor_id as id, variable, loading
from factor_loadings
where universe = $universe and study = $study and date = $day
union all
select false as is_rotated, component as id, variable, loading
from component_loadings
where universe = $universe and study = $study and date = $day
