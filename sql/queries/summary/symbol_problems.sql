select kind, list(symbol order by symbol) as symbols
from symbol_problems
where universe = $universe
group by kind
order by kind
