-- Variables whose tracked cluster differs from the one that they had on the study's date before.
create view cluster_changes (
    universe,
    study,
    date,
    variable,
    previous_date, -- The study's date before: a month start or rebalance day, or yesterday for the latest day.
    previous_cluster_id, -- Its cluster then.
    cluster_id, -- Its cluster now.
    representative -- The most central member of its new cluster.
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

-- For each indicator study's latest date: the few indicators to keep, and the ones that each stands in for.
create view indicators_to_keep (
    universe,
    study,
    date,
    cluster_id, -- As in clusters.
    indicator, -- The one to keep: the most central of its cluster.
    n_duplicates, -- How many others the cluster has.
    duplicates, -- Their names, nearest first.
    max_distance -- Distance from the kept one to the furthest of them; 0 is an exact duplicate.
) as
with latest as (
    select universe, study, max(date) as date from factor_studies where study <> 'returns' group by universe, study
)

select
    universe,
    study,
    date,
    cluster_id,
    max(variable) filter (where is_representative),
    count(*) - 1,
    string_agg(variable, ', ' order by distance_to_representative, variable) filter (where not is_representative),
    max(distance_to_representative)
from clusters
join latest using (universe, study, date)
group by universe, study, date, cluster_id;
