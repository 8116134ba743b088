-- The calibration on $day of the strategy that $portfolio is or follows, and the multiples that the night gave it.
with last_build as (
    select arg_max(settings, run_id) as settings from run_universes where universe = $universe and status = 'completed'
),

followed as (
    -- In a JSON pointer, ~0 stands for a tilde and ~1 for a slash.
    select settings ->> ('/holdings/' || replace(replace($portfolio::varchar, '~', '~0'), '/', '~1') || '/follows') as name
    from last_build
)

select
    record.strategy,
    record.is_active,
    record.n_days,
    record.mean_square,
    coalesce(forecast.calibration_multiple, 1) as total,
    coalesce(forecast.active_calibration_multiple, 1) as active
from followed
join strategy_calibrations as record on record.strategy = coalesce(followed.name, $portfolio)
left join risk_forecasts as forecast
    on forecast.universe = $universe and forecast.date = $day and forecast.portfolio = $portfolio
where record.universe = $universe and record.date between date_trunc('month', $day::date) and $day
