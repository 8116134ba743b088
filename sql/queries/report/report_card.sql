select
    universe,
    portfolio,
    -- Null for a strategy.
    case when (universe, portfolio) not in (select distinct universe, strategy from portfolio_returns) then portfolio end as book,
    n_days,
    n_breaches,
    expected_breaches,
    bias,
    breach_verdict
from risk_report_card
order by universe, portfolio
