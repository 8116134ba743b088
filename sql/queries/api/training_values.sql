select symbol, date, value from training_values where universe = $universe and name = $column
