-- The days that a model can be trained on: a member's, with an observed close on that day and at both ends of the label.
create view training_labels (
    universe,
    symbol,
    date,
    horizon_days, -- Trading days that the label runs over.
    sector, -- As known that day; null unless the sectors file has dates.
    forward_return, -- The label: the total return from label_start to label_end. It looks ahead of date.
    label_start, -- The next trading day, at whose close the day's values can be traded.
    label_end -- The day on which the label is known. Train only on rows that end before those that you test on.
) as
with days as (
    select universe, date, row_number() over (partition by universe order by date) as day_number from trading_days
)

select
    targets.universe,
    targets.symbol,
    decided.date,
    targets.horizon_days,
    sector_history.sector,
    targets.forward_return,
    targets.date,
    ended.date
from targets
join days as started on started.universe = targets.universe and started.date = targets.date
join days as decided on decided.universe = started.universe and decided.day_number = started.day_number - 1
join days as ended on ended.universe = started.universe and ended.day_number = started.day_number + targets.horizon_days
join prices
    on prices.universe = targets.universe and prices.symbol = targets.symbol and prices.date = decided.date
join memberships on memberships.universe = targets.universe and memberships.symbol = targets.symbol
left join (select * from sector_history where is_dated) as sector_history
    on sector_history.universe = targets.universe
    and sector_history.symbol = targets.symbol
    and sector_history.start_date <= decided.date
    and decided.date < coalesce(sector_history.end_date, date '9999-12-31')
where prices.is_observed
    and memberships.start_date <= decided.date
    and decided.date < coalesce(memberships.end_date, date '9999-12-31');

-- Every built-in feature, signal and attribute, as known on each day. A signal hides either of the others of its name.
create view training_values (
    universe,
    symbol,
    date,
    name, -- Such as 'momentum_21', or that of a signal or an attribute.
    value -- Never null.
) as
with spells as (
    select
        universe,
        symbol,
        attribute,
        value,
        date as first_day,
        lead(date, 1, date '9999-12-31') over (partition by universe, symbol, attribute order by date) as next_day
    from attributes
),

others as (
    select universe, symbol, date, 'momentum_' || window_days as name, momentum as value from features
    union all
    select universe, symbol, date, 'volatility_' || window_days, volatility from features
    union all
    select universe, symbol, date, 'zscore_' || window_days, zscore from features
    union all
    select universe, symbol, date, attribute, value
    from spells
    join prices using (universe, symbol)
    where first_day <= date and date < next_day
)

select universe, symbol, date, signal, value
from signals
join signal_definitions using (universe, signal)
where not uses_undated_sectors
union all
select universe, symbol, date, name, value
from others
where value is not null
    and not exists (
        select 1 from signal_definitions as own
        where own.universe = others.universe and own.signal = others.name and own.error is null
    );

-- Those values beside those labels, one value a row. Choose a universe and a horizon_days, and pivot on name.
create view training_set (
    universe,
    symbol,
    date,
    horizon_days, -- As in training_labels.
    name, -- As in training_values.
    value, -- As known that day.
    sector, -- As in training_labels.
    forward_return, -- The label. It looks ahead of date.
    label_start, -- As in training_labels.
    label_end -- The day on which the label is known.
) as
select universe, symbol, date, horizon_days, name, value, sector, forward_return, label_start, label_end
from training_labels
join training_values using (universe, symbol, date);
