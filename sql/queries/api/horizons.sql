select distinct horizon_days from targets where universe = $universe order by horizon_days
