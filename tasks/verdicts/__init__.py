"""Sums up each signal's record, and finds which of them say the same thing. These tables show only the present."""

from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.signal_values import built_in_names, stored_signals
from eigenmart.tasks.step import Step
from eigenmart.tasks.verdicts.records import summary_rows
from eigenmart.tasks.verdicts.study import study_rows


def compute_verdicts(step: AnalysisContext) -> None:
    own = stored_signals(step)
    built_in = built_in_names(step, own)
    rows = summary_rows(step, built_in)
    if rows:
        rows |= study_rows(step, built_in, own, rows["signal_summary"])
    for table in VERDICTS.writes:
        step.write(table, rows.get(table, []))


VERDICTS = Step(
    name="verdicts",
    work=compute_verdicts,
    settings=("features", "portfolios.cost_bps", "verdicts"),
    reads=(
        "features",
        "memberships",
        "signal_definitions",
        "signal_exclusions",
        "signal_ic",
        "signal_trials",
        "signals",
        "trading_days",
        "trading_weeks",
    ),
    writes=("signal_summary", "signal_years", "signal_correlations", "signal_factors", "signal_clusters"),
)
