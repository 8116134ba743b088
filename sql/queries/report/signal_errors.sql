select distinct error from signal_definitions where universe = $universe and error is not null order by error
