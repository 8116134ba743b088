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
    select universe, symbol, date, age, total_return
    from prices
    join days using (universe, date)
    join memberships using (universe, symbol)
    where start_date <= date and (end_date is null or end_date > date) and total_return is not null and not spans_gap
        and date >= (select min(date) from days) -- spares reading all of history
),

markets as (
    select universe, date, avg(total_return) as market from member_returns group by universe, date
),

betas as (
    select universe, symbol, sum(total_return * market) / nullif(sum(market * market), 0) as beta
    from member_returns
    join markets using (universe, date)
    where age between 2 and 253
    group by universe, symbol
),

own_returns as (
    select universe, symbol, date, total_return, total_return - beta * market as own_return
    from member_returns
    join markets using (universe, date)
    join betas using (universe, symbol)
),

shortest_coherence as (
    select *
    from coherence
    semi join (select universe, min(window_days) as window_days from coherence group by universe) using (universe, window_days)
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
    select universe, 'market', 'all', date, market, null from markets
    union all
    select universe, 'symbol', symbol, date, own_return, total_return from own_returns
    union all
    select universe, 'factor', factor_id::varchar, date, score, null from factor_scores where study = 'returns'
    union all
    select universe, 'portfolio', strategy, date, net_return, null from portfolio_returns where not is_ruined
    union all
    select universe, 'portfolio', portfolio, date, total_return, null from risk_outcomes
    where (universe, portfolio) not in (select distinct universe, strategy from portfolio_returns)
),

of_gross as (
    select universe, portfolio as subject, date, ' of its gross value' as basis from book_returns where is_of_gross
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
        when 'factor' then printf('Factor %s, %s, moved %+.2f standard deviations', subject, label, move)
        when 'coherence' then printf(
            'Excess coherence of %s went from %.3f to %.3f',
            case subject when 'all' then 'all members' else subject end,
            level - move,
            level
        )
        when 'portfolio' then printf('Portfolio %s returned %+.2f%%%s', subject, 100 * move, coalesce(basis, ''))
        when 'risk' then printf(
            'Forecast volatility of portfolio %s went from %.1f%% to %.1f%%%s',
            subject,
            100 * (level - move),
            100 * level,
            coalesce(basis, '')
        )
    end,
    move,
    usual,
    case when usual > 1e-12 then move / usual end
from moves
left join labels using (universe, kind, subject)
left join of_gross using (universe, subject, date);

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
    select
        *,
        lag(is_on, 1, false) over by_date as was_on,
        -- On the day that an alert ends, its score may have crossed zero.
        case when is_on then score else lag(score) over by_date end < 0 as is_fall
    from coherence_signals
    window by_date as (partition by universe, basket, kind order by date)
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
    printf(
        'A coherence %s alert %s for %s (%s %s)',
        kind,
        case when is_on then 'started' else 'ended' end,
        case basket when 'all' then 'all members' else basket end,
        case when is_on then 'a' else 'it was a' end,
        case when is_fall then 'fall' else 'rise' end
    ),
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
    printf(
        'Portfolio %s trades %d symbols, %.1f%% of the account, at the next close',
        strategy,
        count(*),
        100 * sum(abs(trade_weight))
    ),
    true
from portfolio_trades
join latest using (universe, date)
group by universe, date, strategy
union all
select
    universe,
    date,
    'membership',
    symbol,
    printf('%s %s the universe', symbol, case when is_member then 'joined' else 'left' end),
    true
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
select universe, date, 'new_factor', factor_id::varchar, printf('Factor %d, %s, is new', factor_id, label), false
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

-- What changed since the trading day before: the day's book_alerts, then daily_moves and daily_events, what matters most first.
create view daily_changes (
    universe,
    date,
    rank, -- From 1. The books' alerts; then what is beyond noise, in the order of the market, new alerts, your books and their positions, the rest, and the backtests; then all else. Within each, by score over noise_level, where an event counts as 1, or 0.5 if unsure.
    kind, -- 'breach' for a book's alert, or as in daily_moves and daily_events.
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

latest as (
    select universe, max(date) as date from trading_days group by universe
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
    select
        universe, date, kind, subject, description, null, null, null, is_beyond_noise,
        case when is_beyond_noise then 1 else 0.5 end
    from daily_events
    union all
    select universe, date, 'breach', portfolio, description, null, null, null, true, severity
    from book_alerts
    where (universe, date) in (select universe, date from latest)
),

held as (
    select distinct universe, symbol as subject, true as is_held from book_weights join latest using (universe, date) where weight <> 0
),

backtests as (
    select distinct universe, strategy as subject, true as is_backtest from portfolio_returns join latest using (universe, date)
),

alerts_on as (
    select distinct universe, basket as subject, true as is_alert_on from coherence_signals join latest using (universe, date) where is_on
),

-- Scores of different kinds do not compare: a slow series, such as a forecast, moves by many times its usual step on a
-- day when its cause, the market, moves by a few.
tiers as (
    select
        changes.*,
        case
            when kind = 'breach' then 0
            when is_beyond_noise is null then 9
            when not is_beyond_noise then 8
            when kind = 'market' then 1
            when kind = 'alert' and is_alert_on then case subject when 'all' then 2 else 3 end
            when kind = 'rebalance' or (kind in ('portfolio', 'risk') and is_backtest) then 6
            when kind in ('portfolio', 'risk') or (kind in ('symbol', 'membership') and is_held) then 4
            else 5
        end as tier
    from changes
    left join held using (universe, subject)
    left join backtests using (universe, subject)
    left join alerts_on using (universe, subject)
)

select
    universe,
    date,
    row_number() over (partition by universe order by tier, round(strength, 9) desc, kind, subject, description),
    kind,
    subject,
    description,
    change,
    score,
    noise_level,
    is_beyond_noise
from tiers;
