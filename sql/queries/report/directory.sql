-- What the search box says about each symbol.
with clustered as (
    select
        variable as symbol,
        cluster_id,
        max(variable) filter (where is_representative) over (partition by cluster_id) as representative
    from clusters
    where universe = $universe and study = 'returns' and date = $day
),

nearest as (
    select symbol, string_agg(neighbour || printf(' (%.2f)', correlation), ', ' order by rank) as neighbours
    from neighbours
    where universe = $universe and date = $day and rank <= 3
    group by symbol
),

strongest as (
    select variable as symbol, arg_max(label, abs(loading)) as factor, arg_max(loading, abs(loading)) as loading
    from factor_loadings
    join factors using (universe, study, date, factor_id)
    where universe = $universe and study = 'returns' and date = $day
    group by variable
),

left_out as (
    select variable as symbol, reason from study_exclusions where universe = $universe and study = 'returns' and date = $day
),

risks as (
    select symbol, volatility from risk_symbols where universe = $universe and date = $day
),

scores as (
    select symbol, s_score from s_scores where universe = $universe and date = $day
),

members as (
    select distinct symbol, true as is_member
    from memberships
    where universe = $universe and start_date <= $day and (end_date is null or end_date > $day)
),

known as (
    select symbol from symbols where universe = $universe
    union
    select symbol from members
    union
    select symbol from book_weights where universe = $universe and date = $day and weight is distinct from 0
)

select
    symbol,
    name,
    sector,
    is_member,
    symbols.symbol is not null as has_prices,
    reason,
    cluster_id,
    representative,
    neighbours,
    factor,
    round(loading, 2) as loading,
    round(volatility, 3) as volatility,
    round(s_score, 2) as s_score
from known
left join (select * from symbols where universe = $universe) as symbols using (symbol)
left join members using (symbol)
left join left_out using (symbol)
left join clustered using (symbol)
left join nearest using (symbol)
left join strongest using (symbol)
left join risks using (symbol)
left join scores using (symbol)
order by symbol
