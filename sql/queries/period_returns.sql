-- Each symbol's total return from the close of $start to that of $end, if it traded at both.
-- A close may be a few days early, on a holiday or in a short suspension.
with ends as (
    select
        symbol,
        arg_max(return_index, date) filter (where date <= $start) as first_level,
        arg_max(return_index, date) filter (where date > $start and date > $end::date - 10) as last_level,
        bool_or(date > $start and total_return is null) as is_another_company
    from prices
    where universe = $universe and is_observed and date > $start::date - 10 and date <= $end
    group by symbol
)

select symbol, last_level / first_level - 1 as total_return
from ends
where first_level > 0 and last_level is not null and not is_another_company
