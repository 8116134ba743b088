select portfolio, n_days, bias, n_breaches, expected_breaches
from risk_report_card
where universe = $universe
