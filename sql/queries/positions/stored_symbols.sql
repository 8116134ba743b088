-- The symbols of a book's stored snapshots, with those that its options and futures are written on.
select distinct date, is_kept, coalesce(underlying, written_on, symbol) as symbol
from book_positions
join book_snapshots using (universe, portfolio, date)
where universe = $universe and portfolio = $portfolio and (kind = 'security' or coalesce(underlying, written_on) is not null)
