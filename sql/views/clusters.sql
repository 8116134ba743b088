-- Variables whose tracked cluster differs from the one that they had on the study's date before.
create view cluster_changes (
    universe,
    study,
    date,
    variable,
    previous_date, -- The study's date before: a month start or rebalance day, or yesterday for the latest day.
    previous_cluster_id, -- Its cluster then.
    cluster_id, -- Its cluster now.
    representative -- The representative of its new cluster.
) as
with dates as (
    select universe, study, date, lag(date) over (partition by universe, study order by date) as previous_date
    from factor_studies
),

representatives as (
    select universe, study, date, cluster_id, variable as representative from clusters where is_representative
)

select
    today.universe,
    today.study,
    today.date,
    today.variable,
    dates.previous_date,
    earlier.cluster_id,
    today.cluster_id,
    representatives.representative
from clusters as today
join dates using (universe, study, date)
join representatives using (universe, study, date, cluster_id)
join clusters as earlier
    on earlier.universe = today.universe
    and earlier.study = today.study
    and earlier.variable = today.variable
    and earlier.date = dates.previous_date
where earlier.cluster_id <> today.cluster_id;

-- For each indicator study's latest date: the indicators to keep, and the ones that each stands in for.
create view indicators_to_keep (
    universe,
    study,
    date,
    cluster_id, -- As in clusters.
    indicator, -- The one to keep. No two correlate above indicators.max_correlation, unless n_clusters is set.
    n_duplicates, -- How many others it stands for.
    duplicates, -- Their names, nearest first.
    max_distance, -- Distance from the kept one to the furthest of them; 0 is an exact duplicate.
    rank, -- 1 for the one that stands for most. Ties go by name.
    min_correlation -- The weakest of its correlations with them, without the sign; null if it has no duplicates.
) as
with latest as (
    select universe, study, max(date) as date from factor_studies where study <> 'returns' group by universe, study
),

likeness as (
    select universe, study, date, indicator as variable, abs(correlation) as correlation from indicator_duplicates
),

kept as (
    select
        universe,
        study,
        date,
        cluster_id,
        max(variable) filter (where is_representative) as indicator,
        count(*) - 1 as n_duplicates,
        string_agg(variable, ', ' order by correlation desc, distance_to_representative, variable)
            filter (where not is_representative) as duplicates,
        max(distance_to_representative) as max_distance,
        min(correlation) as min_correlation
    from clusters
    join latest using (universe, study, date)
    left join likeness using (universe, study, date, variable)
    group by universe, study, date, cluster_id
)

select
    universe,
    study,
    date,
    cluster_id,
    indicator,
    n_duplicates,
    duplicates,
    max_distance,
    row_number() over (partition by universe, study order by n_duplicates desc, indicator) as rank,
    min_correlation
from kept;
