select exists (from prices where universe = $universe and split > 0) as lists_splits
