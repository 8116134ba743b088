-- The latest day's returns study, and each indicator study's latest date.
select
    study,
    date,
    n_variables,
    n_observations,
    n_factors,
    noise_edge,
    rotation,
    kmo,
    bartlett_statistic,
    bartlett_p_value,
    note,
    coalesce(return_days, 1) as return_days
from factor_studies
where universe = $universe and (study <> 'returns' or date = $day)
qualify date = max(date) over (partition by study)
order by study <> 'returns', study
