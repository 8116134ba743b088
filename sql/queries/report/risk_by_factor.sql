select name, contribution
from risk_by_factor
where universe = $universe and portfolio = $portfolio and date = $day
order by abs(contribution) desc, factor_id
