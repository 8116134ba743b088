/* In which five months did the whole market's 60-day coherence peak highest? */
with months as (
    select universe, date_trunc('month', date)::date as month_start, max(excess_coherence) as peak
    from coherence
    where basket = 'all' and window_days = 60
    group by universe, month_start
),

ranked as (
    select *, row_number() over (partition by universe order by peak desc) as rank from months
)

select universe, rank, month_start, peak from ranked where rank <= 5 order by universe, rank;
