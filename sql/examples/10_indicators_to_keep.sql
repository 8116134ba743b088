/* Which indicators say the same thing, and which of them should stay? Needs `indicator_studies` in the settings. */
select universe, study, rank, indicator, n_duplicates, min_correlation, duplicates
from indicators_to_keep
order by universe, study, rank;
