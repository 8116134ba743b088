select universe, portfolio, n_days, n_breaches, expected_breaches, bias, breach_verdict
from risk_report_card
order by universe, portfolio
