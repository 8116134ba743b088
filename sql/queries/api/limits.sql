-- limit_usage for one book on $day, with these weights and this forecast in place of the stored ones.
with
book_weights as (
    select
        $universe::varchar as universe,
        $portfolio::varchar as portfolio,
        $day::date as date,
        unnest($symbols::varchar[]) as symbol,
        unnest($weights::double[]) as weight
),

risk_forecasts as (
    select
        $universe::varchar as universe,
        $portfolio::varchar as portfolio,
        $day::date as date,
        $volatility::double as volatility,
        $value_at_risk::double as value_at_risk,
        $tracking_error::double as tracking_error,
        $beta::double as beta,
        $uncovered_weight::double as uncovered_weight
),

limit_coverage as ({limit_coverage}),

limit_readings as ({limit_readings}),

limit_usage as ({limit_usage})

select
    limit_name,
    subject,
    value,
    bound,
    nullif(state, 'not checked') = 'broken' as is_broken,
    state,
    unmeasured_share,
    reason
from limit_usage
where universe = $universe and portfolio = $portfolio and date = $day
order by abs(value) / bound desc, subject desc, limit_name
