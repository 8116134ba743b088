select kind, description, score, is_beyond_noise
from daily_changes
where universe = $universe and is_beyond_noise is not null
order by rank
