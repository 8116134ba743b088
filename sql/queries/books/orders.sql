select * from order_summaries where universe = $universe and portfolio = $portfolio and date = $day
