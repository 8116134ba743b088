select theme, if(kind in ('market', 'other'), null, kind) as kind, exposure, contribution
from risk_by_theme
where universe = $universe and portfolio = $portfolio and date = $day
order by abs(contribution) desc, risk_by_theme.kind, theme
