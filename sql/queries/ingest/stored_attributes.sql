select symbol, attribute, count(value) as n_stored from attributes where universe = $universe group by symbol, attribute
