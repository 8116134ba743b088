"""The user's own signals. It runs every night, and takes each back only as far as its own formula and inputs ask."""

from contextlib import closing
from datetime import date

import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.signals.columns import BAR_COLUMNS
from eigenmart.signals.definitions import SealedSignal
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.signals.candidates import candidates
from eigenmart.tasks.signals.computing import compute
from eigenmart.tasks.signals.ledger import Ledger
from eigenmart.tasks.signals.plan import Plan, read_plan
from eigenmart.tasks.step import PRICES, Step
from eigenmart.user_code.signal_runner import SignalRunner
from eigenmart.words import some

# Until it has this many days beyond its lookback, the tests could pass for want of data, and are repeated every night.
_DAYS_TO_PROVE = 63
# A signal that calls Python is computed again on this many stored days, to see whether it still gives their values.
_DAYS_CHECKED = 21


def compute_signals(step: AnalysisContext) -> None:
    with closing(SignalRunner(step.settings.signal_time_limit)) as runner:
        _update(step, runner)


def _update(step: AnalysisContext, runner: SignalRunner) -> None:
    plan, stored = read_plan(step, runner), step.read("signal_definitions").filter(pl.col("error").is_null())
    before = {name: tuple(rest) for name, *rest in stored.select("signal", "digest", "lookback_days").iter_rows()}
    edited = {name for name, own in plan.signals.items() if before.get(name) != (plan.digests[name], own.lookback)}
    ledger = Ledger(step, dict(stored.select("signal", "trial").iter_rows()))
    with_values = _with_values(step, step.calendar.days[-_DAYS_TO_PROVE:][0])
    bars_changed = _first_changed_bar(step, plan)
    computed: dict[str, Floats] = {}
    drifted: set[str] = set()
    since = date.max
    for generation in plan.generations():
        first_days = _first_days(step, plan, generation, edited, with_values, bars_changed)
        drifted |= _drifted(step, runner, plan, ledger, first_days)
        first_days |= {signal: date.min for signal in generation if signal.name in drifted}
        for day, signals in _by_day(first_days):
            fingerprints, faults = compute(step, runner, signals, plan, day)
            computed |= fingerprints
            since = min(since, day)
            plan.leave_out(faults)

    edited |= drifted
    if dropped := sorted((before.keys() | edited) - plan.signals.keys()):
        step.write("signals", [], signal=dropped)
    fingerprints = {name: ledger.fingerprint(name, computed.get(name)) for name in plan.signals}
    trials = ledger.record(candidates(step, plan, fingerprints, drifted, bars_changed), since)
    step.write("signal_definitions", plan.rows(trials))
    if not step.own_causes and (edited & plan.signals.keys() or before.keys() - plan.signals.keys()):
        step.found_causes["signals"] = date.min
    _report(step, plan)


def _by_day(first_days: dict[SealedSignal, date]) -> list[tuple[date, list[SealedSignal]]]:
    days = sorted(set(first_days.values()) - {date.max})
    return [(day, [signal for signal, first in first_days.items() if first == day]) for day in days]


def _drifted(
    step: AnalysisContext, runner: SignalRunner, plan: Plan, ledger: Ledger, first_days: dict[SealedSignal, date]
) -> set[str]:
    """Returns the signals that no longer give their stored values, on days whose inputs have not changed.

    A Python function can depend on an installed package or on a file, and no digest shows an edit of those.
    """
    checked = {s: day for s, day in first_days.items() if s.calls_python and day > date.min}
    found = set()
    for day, signals in _by_day({signal: min(day, step.calendar.days[-1]) for signal, day in checked.items()}):
        stop = step.calendar.position(day)
        days = slice(max(0, stop - _DAYS_CHECKED), stop)
        fingerprints, faults = compute(step, runner, signals, plan, step.calendar.days[days.start], is_stored=False)
        found |= {*faults, *(name for name, own in fingerprints.items() if ledger.differs(name, own, days))}
    return found


def _first_days(
    step: AnalysisContext,
    plan: Plan,
    signals: list[SealedSignal],
    edited: set[str],
    with_values: set[str],
    bars_changed: date,
) -> dict[SealedSignal, date]:
    """From which day each must be computed: `date.min` to test it too, and `date.max` for not at all."""
    since = step.since_apart_from("attributes", "theme_exposures")
    changed = step.changed_parts("signals", "signal") | step.changed_parts("attributes", "attribute")
    changed |= dict.fromkeys(BAR_COLUMNS, bars_changed)
    styles_changed = step.changed_parts("theme_exposures", "kind").get("style", date.max)
    days = {}
    for signal in signals:
        day = min([since, *(changed.get(plan.source_of(column, signal), date.max) for column in signal.columns)])
        day = min(day, styles_changed if set(signal.neutral) - {"sector"} else date.max)
        is_proved = signal.name in with_values and step.calendar.position(day) > signal.lookback + _DAYS_TO_PROVE
        days[signal] = date.min if signal.name in edited or not (is_proved or day == date.max) else day
    return days


def _first_changed_bar(step: AnalysisContext, plan: Plan) -> date:
    """Ingest reports no change to an open, a high or a low, since hardly any other step reads them."""
    if not any(set(signal.columns) & set(BAR_COLUMNS) for signal in plan.signals.values()):
        return date.max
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
    writes=("signal_definitions", "signal_fingerprints", "signal_trials", "signals"),
    reads_files=True,
    is_wanted=lambda settings: bool(settings.signals),
)
