select symbol, date, sector, forward_return, label_start, label_end
from training_labels
where universe = $universe and horizon_days = $horizon
order by date, symbol
