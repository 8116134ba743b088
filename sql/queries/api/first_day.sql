select min(date) from trading_days where universe = $universe
