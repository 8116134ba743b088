"""The user's own signals. It runs every night, and takes each back only as far as its own formula and inputs ask."""

from collections import defaultdict
from datetime import date

import polars as pl

from eigenmart.signals.columns import BAR_COLUMNS
from eigenmart.signals.definitions import Signal
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.signals.computing import compute
from eigenmart.tasks.signals.plan import Plan, read_plan
from eigenmart.tasks.step import PRICES, Step
from eigenmart.words import some

# Until it has this many days beyond its lookback, the tests could pass for want of data, and are repeated every night.
_DAYS_TO_PROVE = 63


def compute_signals(step: AnalysisContext) -> None:
    plan, stored = read_plan(step), step.read("signal_definitions").filter(pl.col("error").is_null())
    before = {name: tuple(rest) for name, *rest in stored.select("signal", "digest", "lookback_days").iter_rows()}
    edited = {name for name, own in plan.signals.items() if before.get(name) != (plan.digests[name], own.lookback)}
    with_values = _with_values(step, step.calendar.days[-_DAYS_TO_PROVE:][0])
    for generation in plan.generations():
        by_day = defaultdict(list)
        for signal, day in _first_days(step, plan, generation, edited, with_values).items():
            by_day[day].append(signal)
        for day in sorted(by_day.keys() - {date.max}):
            plan.leave_out(compute(step, by_day[day], plan, day))

    if dropped := sorted((before.keys() | edited) - plan.signals.keys()):
        step.write("signals", [], signal=dropped)
    step.write("signal_definitions", plan.rows())
    if not step.own_causes and (edited & plan.signals.keys() or before.keys() - plan.signals.keys()):
        step.found_causes["signals"] = date.min
    tried = [(plan.digests[name], name) for name in plan.signals]
    trials = step.read("signal_trials")
    step.write(
        "signal_trials", trials.vstack(pl.DataFrame(tried, trials.schema, orient="row")).unique("digest", keep="first")
    )
    _report(step, plan)


def _first_days(
    step: AnalysisContext, plan: Plan, signals: list[Signal], edited: set[str], with_values: set[str]
) -> dict[Signal, date]:
    """From which day each must be computed: `date.min` to test it too, and `date.max` for not at all."""
    since = step.since_apart_from("attributes", "theme_exposures")
    changed = step.changed_parts("signals", "signal") | step.changed_parts("attributes", "attribute")
    if any(set(signal.columns) & set(BAR_COLUMNS) for signal in signals):
        changed |= dict.fromkeys(BAR_COLUMNS, _first_changed_bar(step))
    styles_changed = step.changed_parts("theme_exposures", "kind").get("style", date.max)
    days = {}
    for signal in signals:
        day = min([since, *(changed.get(plan.source_of(column, signal), date.max) for column in signal.columns)])
        day = min(day, styles_changed if set(signal.neutral) - {"sector"} else date.max)
        is_proved = signal.name in with_values and step.calendar.position(day) > signal.lookback + _DAYS_TO_PROVE
        days[signal] = date.min if signal.name in edited or not (is_proved or day == date.max) else day
    return days


def _first_changed_bar(step: AnalysisContext) -> date:
    """Ingest reports no change to an open, a high or a low, since hardly any other step reads them."""
    day: date | None = step.query("signals/first_changed_bar", run_id=step.store.run_id).item()
    if day and not step.own_causes:
        step.found_causes["corrected prices"] = day
    return day or date.max


def _with_values(step: AnalysisContext, since: date) -> set[str]:
    return set(step.query("signals/names_with_values", since=since)["signal"])


def _report(step: AnalysisContext, plan: Plan) -> None:
    for error in plan.errors.values():
        step.warn(error)
    last_day = step.calendar.days[-1]
    if idle := sorted(plan.signals.keys() - _with_values(step, last_day)):
        step.note(
            f"These signals have no value on {last_day}, because an attribute has expired, or history or styles are "
            f"missing: {some(idle)}."
        )
    if undated := sorted(filter(plan.uses_undated_sectors, plan.signals)):
        step.note(f"Not in training_set, since {step.settings.sectors} has no dates: {some(undated)}.")


SIGNALS = Step(
    name="signals",
    work=compute_signals,
    settings=("sectors", "signals"),
    reads=(*PRICES, "attributes", "memberships", "sector_history", "theme_exposures"),
    writes=("signal_definitions", "signal_trials", "signals"),
    reads_files=True,
    is_wanted=lambda settings: bool(settings.signals),
)
