select theme, kind, exposure, contribution
from risk_by_theme
where universe = $universe and portfolio = $portfolio and date = $day
order by abs(contribution) desc, kind, theme
