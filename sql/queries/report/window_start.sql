select min(date) as first_day
from (select date from trading_days where universe = $universe and date <= $day order by date desc limit $n_days)
