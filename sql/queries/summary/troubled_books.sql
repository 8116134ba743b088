select portfolio, 'was not updated' as trouble from books where universe = $universe and error is not null
union
select portfolio, case kind when 'loss' then 'lost more than its value at risk' else 'is beyond a limit' end
from book_alerts
where universe = $universe and date = $day
union
select portfolio, 'has a limit that is not checked'
from limit_usage
where universe = $universe and date = $day and state = 'not checked'
order by all
