select * from risk_factors where universe = $universe and date = $day order by factor_id
