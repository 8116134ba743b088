-- An attribute's rows from a day on, and the one that was in force then. Infinity stands for the end of a value.
select symbol, greatest(date, $since) as date, coalesce(arg_max_null(value, date), 'infinity') as value
from attributes
where universe = $universe and attribute = $attribute and symbol between $first and $last
group by all
order by 2
