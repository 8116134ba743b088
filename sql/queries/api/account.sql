-- What a portfolio's fractions are of on $day, and what they are measured by.
with last_build as (
    select arg_max(settings, run_id) as settings from run_universes where universe = $universe and status = 'completed'
)

select
    universes.currency,
    coalesce(book.benchmark, chosen.benchmark, universes.benchmark) as benchmark,
    chosen.kind as benchmark_kind,
    universes.benchmark as universe_benchmark,
    case when book.is_of_gross then book.gross_value else book.account_value end as size,
    coalesce(book.is_of_gross, false) as is_of_gross,
    book.date is not null as has_record,
    weeks.days_per_year,
    (last_build.settings ->> '$.risk.confidence')::double as confidence
from universes
cross join last_build
join trading_weeks as weeks using (universe)
left join book_returns as book on book.universe = $universe and book.date = $day and book.portfolio = $portfolio
left join strategy_benchmarks as chosen on chosen.universe = $universe and chosen.strategy = $portfolio
where universes.universe = $universe and weeks.date = $day
