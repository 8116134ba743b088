-- The options with an estimated delta in the snapshot that a book holds on $day, the largest first.
select symbol
from book_positions
where universe = $universe and portfolio = $portfolio and is_delta_estimated
    and date = (
        select arg_max(date, applies_from) from book_snapshots
        where universe = $universe and portfolio = $portfolio and applies_from <= $day
    )
order by abs(exposure) desc, symbol
