-- One symbol's total-return index on every trading day from its first close, with high and low scaled alike.
with bars as (
    select
        date,
        return_index,
        case when low > 0 and close between low and high then high / close else 1 end as high_ratio,
        case when low > 0 and close between low and high then low / close else 1 end as low_ratio
    from history.prices
    where universe = $universe and symbol = $symbol and is_observed and retired_run is null
),

carried as (
    select
        date,
        bars.return_index is not null as is_observed,
        last_value(bars.return_index ignore nulls) over (order by date) as level,
        coalesce(high_ratio, 1) as high_ratio,
        coalesce(low_ratio, 1) as low_ratio
    from trading_days
    left join bars using (date)
    where universe = $universe
)

select date, is_observed, level * high_ratio as high, level * low_ratio as low, level as close
from carried
where level is not null
order by date
