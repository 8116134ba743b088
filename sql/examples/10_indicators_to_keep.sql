/* Which indicators are really the same thing, and which one of each group should stay? */
select universe, study, indicator, n_duplicates, duplicates
from indicators_to_keep
order by universe, study, n_duplicates desc, indicator;
