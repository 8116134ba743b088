select distinct universe from books order by universe
