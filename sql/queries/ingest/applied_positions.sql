-- All that the analyses take from the books.
select portfolio, applies_from, date, is_dated, unit, account_value, gross_value, kind, symbol, underlying, exposure
from book_snapshots
join book_positions using (universe, portfolio, date)
where universe = $universe and applies_from is not null
