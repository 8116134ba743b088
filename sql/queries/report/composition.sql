-- The components of the strategy that has the most.
with components as (
    select strategy, component, variance_share from eigenportfolios where universe = $universe and date = $day
),

chosen as (
    select strategy from components group by strategy order by count(*) desc, strategy limit 1
)

select strategy, component, variance_share, symbol, sector, weight
from eigenportfolio_weights
join chosen using (strategy)
join components using (strategy, component)
join symbols using (universe, symbol)
where universe = $universe and date = $day and component <= $most
order by component, symbol
