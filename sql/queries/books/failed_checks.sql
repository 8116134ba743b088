-- The checks that a book fails on $day. Those of the latest file up to that day count, and on the last trading day also
-- those of any later file, since the prices may be late.
with checks as (
    select * from book_checks where universe = $universe and portfolio = $portfolio
)

select date, check_name, subject, expected, found
from checks
where not is_passed
    and (
        date = (select max(date) from checks where date <= $day)
        or (date > $day and $day >= (select max(date) from trading_days where universe = $universe))
    )
order by date desc, check_name, subject
