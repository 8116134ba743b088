-- Each basket's excess coherence on the latest day, against its own history.
create view coherence_today (
    universe,
    basket,
    window_days, -- Length of the window, in trading days.
    date,
    n_symbols, -- Symbols that entered.
    excess_coherence, -- 0 if they are independent, 1 if identical.
    day_change, -- Its change over one trading day.
    week_change, -- Over 5 trading days.
    month_change, -- Over 21 trading days.
    share_below, -- The fraction of earlier days that read lower: 1 is a record high.
    share_below_year, -- The same over the 252 trading days before.
    historical_low, -- The lowest reading so far.
    historical_median, -- The median reading.
    historical_high, -- The highest reading.
    last_higher_on, -- The latest day that read higher; null at a record high.
    n_days, -- Days with a reading.
    active_alerts, -- The kinds of alert that are on, which are those of the shortest window; null if none is.
    alert_directions -- 'rise' or 'fall' for each of them, in the same order.
) as
with days as (
    select universe, date, row_number() over (partition by universe order by date desc) - 1 as age from trading_days
),

readings as (
    select
        *,
        max(excess_coherence) filter (where age = 0) over (partition by universe, basket, window_days) as today
    from coherence
    join days using (universe, date)
),

alerts as (
    select
        universe,
        basket,
        string_agg(kind, ', ' order by kind) as kinds,
        string_agg(direction, ', ' order by kind) as directions
    from coherence_alerts
    where is_active
    group by universe, basket
)

select
    universe,
    basket,
    window_days,
    max(date),
    max(n_symbols) filter (where age = 0),
    today,
    today - max(excess_coherence) filter (where age = 1),
    today - max(excess_coherence) filter (where age = 5),
    today - max(excess_coherence) filter (where age = 21),
    avg((excess_coherence < today)::integer) filter (where age > 0),
    avg((excess_coherence < today)::integer) filter (where age between 1 and 252),
    min(excess_coherence),
    median(excess_coherence),
    max(excess_coherence),
    max(date) filter (where excess_coherence > today),
    count(*),
    kinds,
    directions
from readings
left join alerts using (universe, basket)
where today is not null
group by universe, basket, window_days, today, kinds, directions;

-- The latest day's factors, in words.
create view factors_today (
    universe,
    study,
    date,
    rank, -- 1 for the factor that explains most.
    factor_id, -- As in factors.
    label, -- The factor in words.
    leading_variables, -- The three variables with the largest loadings.
    variance_share, -- Share of the total variance that it explains.
    score, -- Its value on this day, in standard deviations; null for a factor that the month start lacked.
    first_date, -- The month start at which it first appeared; null for a factor that is new since the latest.
    description -- All of that in one sentence.
) as
with latest as (
    select universe, max(date) as date from trading_days group by universe
),

lives as (
    select universe, study, factor_id, first_date from factor_lifetimes
)

select
    universe,
    study,
    date,
    row_number() over (partition by universe, study order by variance_share desc, factor_id),
    factor_id,
    label,
    leading_variables,
    variance_share,
    score,
    first_date,
    printf(
        '%s: %.1f%% of the variance%s; %s',
        label,
        100 * variance_share,
        case when contains(label, leading_variables) then '' else ', led by ' || leading_variables end,
        coalesce('seen since ' || first_date::varchar, 'new this month')
    )
from factors
join latest using (universe, date)
left join factor_scores using (universe, study, date, factor_id)
left join lives using (universe, study, factor_id);

-- Each member's cluster and nearest neighbours on the latest day.
create view clusters_today (
    universe,
    date,
    symbol,
    name, -- As in symbols.
    sector, -- As in symbols.
    cluster_id, -- As in clusters.
    cluster_size, -- Members of that cluster.
    cluster_sector, -- The sector that most of them have, or the first by name in a tie.
    representative, -- The most central of them.
    nearest_neighbours -- Its five most correlated members, nearest first, each with its correlation.
) as
with latest as (
    select universe, max(date) as date from trading_days group by universe
),

members as (
    select universe, date, variable as symbol, cluster_id, is_representative
    from clusters
    join latest using (universe, date)
    where study = 'returns'
),

named as (
    select *, count(sector) over (partition by universe, cluster_id, sector) as n_in_sector
    from members
    left join symbols using (universe, symbol)
),

nearest as (
    select universe, date, symbol, string_agg(printf('%s %.2f', neighbour, correlation), ', ' order by rank) as names
    from neighbours
    where rank <= 5
    group by universe, date, symbol
)

select
    universe,
    date,
    symbol,
    name,
    sector,
    cluster_id,
    count(*) over (partition by universe, cluster_id),
    first_value(sector) over (partition by universe, cluster_id order by n_in_sector desc, sector),
    max(symbol) filter (where is_representative) over (partition by universe, cluster_id),
    names
from named
left join nearest using (universe, date, symbol);

-- Each member's ten most correlated members on the latest day, one a row.
create view neighbours_today (
    universe,
    date,
    symbol,
    cluster_id, -- The symbol's cluster.
    rank, -- 1 for the most correlated.
    neighbour, -- The other symbol.
    neighbour_name, -- Its name.
    neighbour_sector, -- Its sector.
    correlation, -- Pearson correlation of their returns over the factor window.
    is_same_cluster -- Whether the two share a cluster.
) as
select
    pair.universe,
    pair.date,
    pair.symbol,
    own.cluster_id,
    pair.rank,
    pair.neighbour,
    other.name,
    other.sector,
    pair.correlation,
    own.cluster_id = other.cluster_id
from neighbours as pair
join clusters_today as own using (universe, date, symbol)
left join clusters_today as other on other.universe = pair.universe and other.symbol = pair.neighbour;

-- Each strategy's target on the latest day, beside what the backtest holds and what it trades at the next close.
create view portfolios_today (
    universe,
    strategy,
    date,
    symbol,
    name, -- As in symbols.
    sector, -- As in symbols.
    target_weight, -- The target decided at this close, as a fraction of the account.
    held_weight, -- What the backtest holds at this close.
    trade_weight, -- Positive to buy, negative to sell; 0 unless this is a rebalance day.
    is_rebalance -- Whether it is. On other days the gap between target and held is mostly noise.
) as
with latest as (
    select universe, max(date) as date from trading_days group by universe
),

orders as (
    select universe, strategy, date, symbol, trade_weight from portfolio_trades join latest using (universe, date)
)

select universe, strategy, date, symbol, name, sector, target_weight, held_weight, coalesce(trade_weight, 0), is_rebalance
from portfolio_drift
join latest using (universe, date)
left join orders using (universe, strategy, date, symbol)
left join symbols using (universe, symbol);

-- The orders of each strategy's latest rebalance.
create view latest_trades (
    universe,
    strategy,
    date, -- The close at which they were decided.
    symbol,
    held_weight, -- What the backtest held at that close.
    target_weight, -- What it was to hold.
    trade_weight, -- Target less held, as a fraction of the account: positive to buy, negative to sell.
    is_pending -- True if they were decided on the latest day, and so are still to be filled.
) as
with latest as (
    select universe, max(date) as last_day from trading_days group by universe
)

select universe, strategy, date, symbol, held_weight, target_weight, trade_weight, date = last_day
from portfolio_trades
join latest using (universe)
qualify date = max(date) over (partition by universe, strategy);
