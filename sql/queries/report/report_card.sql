select
    universe,
    portfolio,
    if((universe, portfolio) in (select distinct universe, strategy from portfolio_returns), null, portfolio) as book,
    n_days,
    n_breaches,
    expected_breaches,
    bias,
    n_active_days,
    active_bias,
    qlike,
    breach_verdict
from risk_report_card
order by universe, portfolio
