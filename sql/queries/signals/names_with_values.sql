select distinct signal from signals where universe = $universe and date >= $since
