-- A release of format 1 has neither rank nor min_correlation.
select *
from indicators_to_keep
where universe = $universe and study = $study
order by n_duplicates desc, indicator
