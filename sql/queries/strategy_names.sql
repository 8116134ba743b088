select strategy from portfolio_weights where universe = $universe
union
select strategy from portfolio_conflicts where universe = $universe
