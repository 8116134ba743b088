select symbol, time_zone from symbols where universe = $universe
