with history as (
    select window_days, date, excess_coherence, percent_rank() over (order by excess_coherence) as share_below
    from coherence
    where universe = $universe
        and basket = 'all'
        and window_days = (select min(window_days) from coherence where universe = $universe)
)

select window_days, excess_coherence, share_below from history where date = $day
