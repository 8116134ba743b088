select symbol, member, weight from risk_replicas where universe = $universe and date = $day
