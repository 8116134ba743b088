select symbol, name, prices.total_return as own_return, contribution
from attribution_by_symbol
left join symbols using (universe, symbol)
left join (select * from prices where universe = $universe and date = $day) as prices using (universe, symbol, date)
where universe = $universe and portfolio = $portfolio and date = $day and contribution <> 0
order by abs(contribution) desc, symbol
