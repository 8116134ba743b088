-- One row for each spell in which a coherence alert was on.
create view coherence_alerts (
    universe,
    basket,
    kind, -- 'jump' or 'shift'.
    started_on, -- First day on which it was on.
    last_day, -- Last day on which it was on, so far.
    n_days, -- Trading days on which it was on.
    peak_score, -- Its most extreme score, in standard deviations; negative for a fall.
    is_active, -- Whether it is on as of the universe's latest day.
    direction -- 'rise' if the basket moved more tightly together, 'fall' if less. A jump is always a rise.
) as
with spells as (
    select
        universe,
        basket,
        kind,
        date,
        score,
        is_on,
        sum((not is_on)::integer) over (partition by universe, basket, kind order by date) as spell
    from coherence_signals
),

latest as (
    select universe, max(date) as latest_day from trading_days group by universe
)

select
    universe,
    basket,
    kind,
    min(date) as started_on,
    max(date) as last_day,
    count(*) as n_days,
    arg_max(score, abs(score)) as peak_score,
    max(date) = latest_day as is_active,
    case when peak_score < 0 then 'fall' else 'rise' end as direction
from spells
join latest using (universe)
where is_on
group by universe, basket, kind, spell, latest_day;
