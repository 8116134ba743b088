select
    portfolio,
    volatility,
    beta,
    confidence,
    value_at_risk,
    expected_shortfall,
    effective_bets,
    uncovered_weight,
    n_uncovered
from risk_forecasts
where universe = $universe and date = $day
order by portfolio <> 'holdings', portfolio
