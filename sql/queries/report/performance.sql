select * from performance
where universe = $universe and period = 'all' and not is_book
order by first_date, strategy
