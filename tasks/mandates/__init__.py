"""From a strategy's settings and one day of the warehouse to the problem that the optimiser is given."""
