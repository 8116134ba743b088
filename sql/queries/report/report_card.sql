select * from risk_report_card where universe = $universe
