select theme, if(kind in ('market', 'other'), null, kind) as kind, contribution, active_contribution
from attribution
where universe = $universe and portfolio = $portfolio and date = $day
order by abs(contribution) desc, attribution.kind, theme
