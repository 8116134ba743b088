select date, n_members, n_priced from coverage where universe = $universe and n_members > 0 order by date
