-- The latest day's returns study, and each indicator study's latest date.
with latest as (
    select universe, study, max(date) as date from factor_studies where universe = $universe group by universe, study
),

named as (
    select study, list(label order by variance_share desc) as labels, sum(variance_share) as explained
    from factors
    join latest using (universe, study, date)
    group by study
),

clustered as (
    select study, list(variable order by cluster_id) as representatives
    from clusters
    join latest using (universe, study, date)
    where is_representative
    group by study
),

ranked as (
    select study, list(indicator order by n_duplicates desc, indicator) as to_keep
    from indicators_to_keep
    where universe = $universe
    group by study
)

select
    study,
    n_variables,
    n_factors,
    return_days,
    n_regressed,
    note,
    labels,
    explained,
    coalesce(to_keep, representatives) as representatives
from factor_studies
join latest using (universe, study, date)
left join named using (study)
left join clustered using (study)
left join ranked using (study)
where study <> 'returns' or date = $day
order by study <> 'returns', study
