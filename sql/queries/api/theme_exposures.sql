select symbol, kind, theme, exposure
from theme_exposures
where universe = $universe and date between date_trunc('month', $day::date) and $day
