-- Each limit of each of a universe's books on $day, by its largest reading. The most used come first.
with readings as (
    select portfolio, limit_name, subject, value, state, reason
    from limit_usage
    where universe = $universe and date = $day
    qualify row_number() over (partition by portfolio, limit_name order by abs(value) desc, subject) = 1
)

select
    universe,
    portfolio,
    $day::date as date,
    limit_name,
    replace(limit_name, '_', ' ') as name,
    subject,
    value,
    bound,
    abs(value) / bound as used,
    coalesce(state, 'not checked') as state,
    if(readings.state is null, 'the book has no positions yet', reason) as reason
from book_limits
left join readings using (portfolio, limit_name)
where universe = $universe
order by used desc, portfolio, limit_name
