select limit_name, bound from book_limits where universe = $universe and portfolio = $portfolio
