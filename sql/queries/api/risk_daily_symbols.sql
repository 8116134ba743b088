select date, symbol, specific_variance from risk_daily_symbols where universe = $universe and date = $day
