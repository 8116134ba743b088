-- The delistings of held symbols, with the index that a holder is paid at. Only the same company can come back.
with bars as (
    select symbol, date, total_return, return_index
    from prices
    where universe = $universe and symbol in (select underlying from book_positions where universe = $universe)
)

select
    gone.symbol,
    gone.gone_on,
    gone.final_return is null as is_inferred,
    case when back.total_return is not null then gone.back_on end as back_on,
    coalesce(last_bar.return_index, 1) * (1 + coalesce(gone.final_return, 0)) as final_index
from delistings as gone
join bars as last_bar on last_bar.symbol = gone.symbol and last_bar.date = gone.last_bar_on
left join bars as back on back.symbol = gone.symbol and back.date = gone.back_on
where gone.universe = $universe
order by gone.gone_on desc
