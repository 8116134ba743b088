-- The built-in strategies' targets sum to 1: with their signs for most, and without for eigen and market. None is null.
select
    universe,
    strategy,
    date,
    sum(case when strategy in ('eigen', 'market') then abs(weight) else weight end) as total
from portfolio_weights
where universe = $universe and date >= $since
    and strategy in ('eigen', 'market', 'equal', 'min_variance', 'cap_weighted', 'fully_invested')
group by universe, strategy, date
having (strategy <> 'fully_invested' and abs(total - 1) > 1e-5) or count(weight) < count(*)
