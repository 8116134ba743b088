select date, symbol, specific_variance from risk_symbols where universe = $universe and date = $day order by symbol
