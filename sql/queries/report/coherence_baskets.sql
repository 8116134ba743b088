-- Each basket on the latest day, against its own history at the shortest window.
with shortest as (
    select * from coherence
    where universe = $universe and window_days = (select min(window_days) from coherence where universe = $universe)
),

today as (
    select basket, window_days, n_symbols, excess_coherence from shortest where date = $day
)

select
    basket,
    if(basket = 'all', 'All members', basket) as name,
    today.window_days,
    today.n_symbols,
    today.excess_coherence,
    count(*) filter (where past.excess_coherence < today.excess_coherence) / nullif(count(*) - 1, 0) as percentile,
    median(past.excess_coherence) as median
from today
join shortest as past using (basket)
group by basket, today.window_days, today.n_symbols, today.excess_coherence
order by basket <> 'all', today.excess_coherence desc, basket
