-- Each limit of each book on its universe's last day, by its largest reading. The most used come first.
with latest as (
    select universe, max(date) as date from trading_days group by universe
),

readings as (
    select universe, portfolio, date, limit_name, subject, value, state, reason
    from limit_usage
    semi join latest using (universe, date)
    qualify row_number() over (partition by universe, portfolio, limit_name order by abs(value) desc, subject) = 1
)

select
    universe,
    portfolio,
    date,
    limit_name,
    replace(limit_name, '_', ' ') as name,
    subject,
    value,
    bound,
    abs(value) / bound as used,
    coalesce(state, 'not checked') as state,
    if(readings.state is null, 'the book has no positions yet', reason) as reason
from book_limits
join latest using (universe)
left join readings using (universe, portfolio, date, limit_name)
order by used desc, universe, portfolio, limit_name
