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
    today.window_days,
    today.n_symbols,
    today.excess_coherence,
    count(*) filter (where past.excess_coherence < today.excess_coherence) / nullif(count(*) - 1, 0) as percentile,
    quantile_cont(past.excess_coherence, 0.1) as low,
    median(past.excess_coherence) as median,
    quantile_cont(past.excess_coherence, 0.9) as high
from today
join shortest as past using (basket)
group by basket, today.window_days, today.n_symbols, today.excess_coherence
order by basket <> 'all', today.excess_coherence desc, basket
