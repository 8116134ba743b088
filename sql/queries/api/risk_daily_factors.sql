select date, factor_id, variance from risk_daily_factors where universe = $universe and date = $day
