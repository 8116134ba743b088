-- A warehouse that is still in format 1 lacks the columns of the second select, which adds no row.
with forecasts as (
    select * from risk_forecasts where universe = $universe and date = $day
    union all by name
    select null::double as account_value, null::double as value_at_risk_amount, null::double as tracking_error
    where false
)

select
    portfolio,
    portfolio not in (select strategy from portfolio_returns where universe = $universe) as is_book,
    gross_value is not null and account_value is null as is_of_gross,
    volatility,
    beta,
    tracking_error,
    confidence,
    value_at_risk,
    value_at_risk_amount,
    expected_shortfall,
    effective_bets,
    uncovered_weight,
    n_uncovered
from forecasts
order by 2 desc, portfolio
