select later.beta_shrinkage - earlier.beta_shrinkage as shrinkage
from risk_daily_models as later
join risk_daily_models as earlier using (universe)
where universe = $universe and later.date = $day and earlier.date = $full_day
