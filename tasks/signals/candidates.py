"""Gathers what is needed to tell whether tonight's change of a signal's values is the user's try or the market's."""

from collections.abc import Collection
from datetime import date

from eigenmart.numerics.arrays import Floats
from eigenmart.signals.columns import BAR_COLUMNS
from eigenmart.signals.trials import Candidate
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.signals.plan import Plan


def candidates(
    step: AnalysisContext, plan: Plan, fingerprints: dict[str, Floats], drifted: Collection[str], bars_changed: date
) -> dict[str, Candidate]:
    """Returns one for each signal. What holds for a signal also holds for those that read it."""
    market_changed = min(
        step.changes.seen_by(step.declaration, ("attributes", "theme_exposures")).values(), default=date.max
    )
    styles_changed = step.changed_parts("theme_exposures", "kind").get("style", date.max)
    restated = _restated_attributes(step)
    found = {}
    for name in plan.signals:
        lineage = plan.lineage(name)
        sources = {plan.source_of(column, signal) for signal in lineage for column in signal.columns}
        changed = min(
            market_changed,
            bars_changed if sources.intersection(BAR_COLUMNS) else date.max,
            styles_changed if any(set(signal.neutral) - {"sector"} for signal in lineage) else date.max,
        )
        calls_python = any(signal.calls_python for signal in lineage)
        found[name] = Candidate(
            plan.digests[name],
            fingerprints[name],
            n_comparable_days=step.calendar.position(changed),
            reads_only_market_data=not calls_python and sources.isdisjoint(plan.attributes),
            has_restated_attributes=not sources.isdisjoint(restated),
            has_drifted=any(signal.name in drifted for signal in lineage),
        )
    return found


def _restated_attributes(step: AnalysisContext) -> set[str]:
    if "attributes" not in step.store.written:
        return set()
    return set(step.query("signals/restated_attributes", run_id=step.store.run_id)["attribute"])
