select symbol, name, s_score, $days_per_year / kappa as reversion_days
from s_scores
join symbols using (universe, symbol)
where universe = $universe and date = $day and s_score is not null
order by abs(s_score) desc, symbol
limit $most
