-- A book's daily returns by source, summed over its last day, week, month and year.
with days as (
    select *, row_number() over (order by date desc) as age
    from risk_outcomes
    where universe = $universe and portfolio = $portfolio
)

select distinct
    count(*) as n_days,
    sum(market_return) as market,
    sum(factor_return - market_return) as other_factors,
    sum(specific_return) as specific,
    sum(uncovered_return) as uncovered,
    sum(total_return) as total
from (values (1), (5), (21), (252)) as spans (span)
join days on age <= span
group by span
order by n_days
