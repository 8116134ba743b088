-- Every factor that has stood at a month start, with its life so far.
create view factor_lifetimes (
    universe,
    study,
    factor_id, -- As in factors.
    label, -- Its latest label.
    first_date, -- The month start at which it first appeared.
    last_date, -- The latest study that has it.
    n_months, -- Calendar months in which it was seen.
    is_current, -- Whether the study's latest date has it.
    is_original -- Whether it was there when the study began.
) as
with latest as (
    select universe, study, max(date) as latest_date from factor_studies group by universe, study
)

select
    universe,
    study,
    factor_id,
    arg_max(label, date),
    min(date),
    max(date),
    count(distinct date_trunc('month', date)),
    max(date) = any_value(latest_date),
    min(date) = min(min(date)) over (partition by universe, study)
from factors
left join latest using (universe, study)
where not is_provisional
group by universe, study, factor_id;

-- Factors that first appeared within the last year, have stood at two month starts or more, and are still there.
create view new_factors (
    universe,
    study,
    factor_id, -- As in factors.
    label, -- Its latest label.
    first_date, -- The month start at which it appeared.
    n_months -- Calendar months in which it was seen.
) as
select universe, study, factor_id, label, first_date, n_months
from factor_lifetimes
where is_current and not is_original and n_months >= 2 and datediff('month', first_date, last_date) < 12;
