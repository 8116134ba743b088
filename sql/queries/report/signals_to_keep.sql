select signal, verdict, duplicates from signals_to_keep where universe = $universe order by rank
