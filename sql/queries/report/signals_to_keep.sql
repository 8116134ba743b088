select signal, verdict, caveat, duplicates from signals_to_keep where universe = $universe order by rank
