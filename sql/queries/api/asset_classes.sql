select symbol, asset_class, sector, theme, weight
from asset_classes
where universe = $universe and date between date_trunc('month', $day::date) and $day
