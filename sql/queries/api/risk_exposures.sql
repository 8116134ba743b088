select symbol, factor_id, exposure from risk_exposures where universe = $universe and date = $day
