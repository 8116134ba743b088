-- A book's positions, with what is known of their risk and of their part in the day's return.
select
    symbol,
    book_weights.weight,
    risks.contribution,
    risks.contribution / nullif(sum(risks.contribution) over (), 0) as share_of_risk,
    attribution_by_symbol.contribution as gain
from book_weights
left join risk_by_symbol as risks using (universe, portfolio, date, symbol)
left join attribution_by_symbol using (universe, portfolio, date, symbol)
where universe = $universe and portfolio = $portfolio and date = $day and book_weights.weight is distinct from 0
order by abs(book_weights.weight) desc, symbol
