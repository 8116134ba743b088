/* What changed since the trading day before, most unusual first, and is it more than noise? */
select universe, rank, description, score, is_beyond_noise
from daily_changes
where rank <= 10 or is_beyond_noise
order by universe, rank;
