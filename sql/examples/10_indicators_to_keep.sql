/* Which indicators say the same thing, and which of them should stay? Needs `indicator_studies` in the settings. */
select universe, study, indicator, n_duplicates, duplicates
from indicators_to_keep
order by universe, study, n_duplicates desc, indicator;
