-- How current each universe is. The data is fresh while current_date < stale_on.
create view freshness (
    universe,
    last_day, -- Its latest trading day; null if it has never been read.
    stale_on, -- The third trading day after that, holidays counted. By then a newer close is overdue.
    run_id, -- The latest run that published.
    finished_at, -- When that run ended, in UTC.
    status, -- 'completed', or 'failed' if that run could not read the universe's source.
    error, -- Why it could not.
    n_members, -- Members on last_day that have ever had a price.
    n_observed, -- Those of them with a usable close on last_day.
    n_problems -- Symbols in symbol_problems.
) as
with latest as (
    select universe, max(date) as date from trading_days group by universe
),

last_reads as (
    select universe, run_id, runs.finished_at, run_universes.status, run_universes.error
    from run_universes
    join runs using (run_id)
    qualify run_id = max(run_id) over (partition by universe)
),

members as (
    select universe, symbol, date
    from memberships
    join symbols using (universe, symbol)
    join latest using (universe)
    where start_date <= date and (end_date is null or end_date > date)
),

coverage as (
    select universe, count(*) as n_members, count(*) filter (where is_observed) as n_observed
    from members
    left join prices using (universe, symbol, date)
    group by universe
),

problems as (
    select universe, count(distinct symbol) as n_problems from symbol_problems group by universe
)

select
    universe,
    date,
    date + case when days_per_year < 300 and isodow(date) between 3 and 5 then 5 else 3 end,
    run_id,
    finished_at,
    status,
    error,
    coalesce(n_members, 0),
    coalesce(n_observed, 0),
    coalesce(n_problems, 0)
from last_reads
left join latest using (universe)
left join universes using (universe)
left join coverage using (universe)
left join problems using (universe)
where status <> 'removed';

-- The latest day's move in everything that has a daily history, beside the size of its moves in the year before.
create view daily_moves (
    universe,
    date,
    kind, -- 'market', 'symbol', 'factor', 'coherence', 'portfolio' or 'risk'.
    subject, -- The basket, symbol, factor or portfolio that moved.
    description, -- The move in words.
    change, -- A return, a factor's score, or the change in excess coherence or in forecast volatility.
    usual_change, -- Root mean square of the same over the 252 trading days before; null under 20 days.
    score -- change over usual_change.
) as
with days as (
    select universe, date, row_number() over (partition by universe order by date desc) as age
    from trading_days
    qualify age <= 254
),

member_returns as (
    select universe, symbol, date, age, total_return, avg(total_return) over (partition by universe, date) as market
    from prices
    join days using (universe, date)
    join memberships using (universe, symbol)
    where start_date <= date and (end_date is null or end_date > date) and total_return is not null and not spans_gap
),

own_returns as (
    select
        *,
        total_return - market * (
            sum(total_return * market) filter (where age between 2 and 253) over by_symbol
            / nullif(sum(market * market) filter (where age between 2 and 253) over by_symbol, 0)
        ) as own_return
    from member_returns
    window by_symbol as (partition by universe, symbol)
),

shortest_coherence as (
    select * from coherence qualify window_days = min(window_days) over (partition by universe)
),

levels as (
    select universe, 'coherence' as kind, basket as subject, date, excess_coherence as level from shortest_coherence
    union all
    select universe, 'risk', portfolio, date, volatility from risk_forecasts
),

level_changes as (
    select *, case when lag(age) over in_order = age + 1 then level - lag(level) over in_order end as change
    from levels
    join days using (universe, date)
    window in_order as (partition by universe, kind, subject order by date)
),

series as (
    select universe, kind, subject, date, change, level from level_changes
    union all
    select distinct universe, 'market', 'all', date, market, null from member_returns
    union all
    select universe, 'symbol', symbol, date, own_return, total_return from own_returns
    union all
    select universe, 'factor', factor_id::varchar, date, score, null from factor_scores where study = 'returns'
    union all
    select universe, 'portfolio', strategy, date, net_return, null from portfolio_returns where not is_ruined
    union all
    select universe, 'portfolio', portfolio, date, total_return, null from risk_outcomes where portfolio = 'holdings'
),

moves as (
    select
        universe,
        kind,
        subject,
        max(date) as date,
        max(change) filter (where age = 1) as move,
        max(level) filter (where age = 1) as level,
        case when count(*) > 20 then sqrt(avg(change * change) filter (where age > 1)) end as usual
    from series
    join days using (universe, date)
    where change is not null and age <= 253
    group by universe, kind, subject
    having min(age) = 1
),

labels as (
    select universe, 'factor' as kind, factor_id::varchar as subject, label from factor_lifetimes where study = 'returns'
)

select
    universe,
    date,
    kind,
    subject,
    case kind
        when 'market' then printf('The average member returned %+.2f%%', 100 * move)
        when 'symbol' then printf('%s returned %+.2f%%, %+.2f%% beyond the market', subject, 100 * level, 100 * move)
        when 'factor' then printf('Factor %s (%s) scored %+.2f', subject, label, move)
        when 'coherence' then printf('Excess coherence of %s went from %.3f to %.3f', subject, level - move, level)
        when 'portfolio' then printf('Portfolio %s returned %+.2f%%', subject, 100 * move)
        when 'risk' then printf(
            'Forecast volatility of %s went from %.1f%% to %.1f%%', subject, 100 * (level - move), 100 * level
        )
    end,
    move,
    usual,
    case when usual > 1e-12 then move / usual end
from moves
left join labels using (universe, kind, subject);

-- What happened on the latest day that has no size to measure.
create view daily_events (
    universe,
    date,
    kind, -- 'alert', 'rebalance', 'membership', 'cluster' or 'new_factor'.
    subject, -- The basket, strategy, symbol or factor that it happened to.
    description, -- The event in words.
    is_beyond_noise -- False for a change of cluster and for a new factor, which one day does not establish.
) as
with latest as (
    select universe, max(date) as date, max(date) filter (where age = 2) as previous_day
    from (select *, row_number() over (partition by universe order by date desc) as age from trading_days)
    group by universe
),

alerts as (
    select *, lag(is_on, 1, false) over (partition by universe, basket, kind order by date) as was_on
    from coherence_signals
),

members as (
    select
        universe,
        date,
        symbol,
        bool_or(start_date <= date and (end_date is null or end_date > date)) as is_member,
        bool_or(start_date <= previous_day and (end_date is null or end_date > previous_day)) as was_member
    from memberships
    join latest using (universe)
    where previous_day is not null
    group by universe, date, symbol
)

select
    universe,
    date,
    'alert',
    basket,
    printf('The coherence %s alert of %s %s', kind, basket, case when is_on then 'started' else 'ended' end),
    true
from alerts
join latest using (universe, date)
where is_on <> was_on
union all
select
    universe,
    date,
    'rebalance',
    strategy,
    printf('%s trades %d symbols, %.1f%% of the account, at the next close', strategy, count(*), 100 * sum(abs(trade_weight))),
    true
from portfolio_trades
join latest using (universe, date)
group by universe, date, strategy
union all
select universe, date, 'membership', symbol, symbol || case when is_member then ' joined' else ' left' end, true
from members
where is_member <> was_member
union all
select
    universe,
    date,
    'cluster',
    variable,
    printf('%s moved from cluster %d to cluster %d, around %s', variable, previous_cluster_id, cluster_id, representative),
    false
from cluster_changes
join latest using (universe, date)
where study = 'returns'
union all
select universe, date, 'new_factor', factor_id::varchar, printf('Factor %d (%s) is new', factor_id, label), false
from factors as today
join latest using (universe, date)
where study = 'returns'
    and is_new
    and not exists (
        select 1
        from factors as earlier
        where earlier.universe = today.universe
            and earlier.study = today.study
            and earlier.factor_id = today.factor_id
            and earlier.date = latest.previous_day
    );

-- What changed since the trading day before: daily_moves and daily_events, with the most unusual first.
create view daily_changes (
    universe,
    date,
    rank, -- From 1. What is beyond noise comes first, by score over noise_level; an event counts as 1.
    kind, -- As in daily_moves and daily_events.
    subject, -- What changed.
    description, -- The change in words.
    change, -- As in daily_moves; null for an event.
    score, -- The change in its usual daily sizes; null for an event, or under 20 days of history.
    noise_level, -- The score that normal noise rarely reaches among the n moves of this kind: sqrt(2 ln(20 n)), at least 3.
    is_beyond_noise -- Whether the score passes noise_level either way, or the event is established. Null with no score.
) as
with moves as (
    select *, greatest(3, sqrt(2 * ln(20 * count(*) over (partition by universe, kind)))) as noise_level
    from daily_moves
),

changes as (
    select
        universe,
        date,
        kind,
        subject,
        description,
        change,
        score,
        noise_level,
        abs(score) > noise_level as is_beyond_noise,
        abs(score) / noise_level as strength
    from moves
    union all
    select universe, date, kind, subject, description, null, null, null, is_beyond_noise, 1 from daily_events
)

select
    universe,
    date,
    row_number() over (
        partition by universe
        order by is_beyond_noise desc nulls last, round(strength, 9) desc, kind, subject, description
    ),
    kind,
    subject,
    description,
    change,
    score,
    noise_level,
    is_beyond_noise
from changes;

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
    active_alerts -- The kinds of alert that are on, which are those of the shortest window; null if none is.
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
    select universe, basket, string_agg(kind, ', ' order by kind) as kinds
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
    kinds
from readings
left join alerts using (universe, basket)
where today is not null
group by universe, basket, window_days, today, kinds;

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
    score, -- Its value on this day, in standard deviations; null for a factor that is new since the month start.
    first_date, -- The month start at which it appeared; null for such a factor.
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
        case when label = leading_variables then '' else ', led by ' || leading_variables end,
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
