select distinct attribute from attributes where universe = $universe order by attribute
