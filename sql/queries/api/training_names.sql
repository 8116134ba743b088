-- In the order of a training set's columns: features, signals and attributes.
with names as (
    select 1 as part, kind, window_days, kind || '_' || window_days as name
    from (select distinct window_days from features where universe = $universe)
    cross join (values ('momentum'), ('volatility'), ('zscore')) as kinds (kind)
    union all
    select 2, signal, 0, signal from signal_definitions
    where universe = $universe and error is null and not uses_undated_sectors
    union all
    select distinct 3, attribute, 0, attribute from attributes where universe = $universe
)

select name from names qualify part = min(part) over (partition by name) order by part, kind, window_days
