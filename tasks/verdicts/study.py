"""Factor analysis and redundancy clustering across signals, over all members."""

from datetime import timedelta

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.long_form import long_rows
from eigenmart.signals.likeness import pooled_correlations, without_negative_eigenvalues
from eigenmart.signals.ranks import percentiles
from eigenmart.structure.duplicates import stand_ins
from eigenmart.structure.factor_labels import leading_variables
from eigenmart.structure.factors import factor_analysis_of_correlation
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.signal_values import feature_matrices, signal_matrices


def study_rows(
    step: AnalysisContext, built_in: list[str], own: list[str], summary: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    """By table. Empty if no signal varies across the members."""
    scores = _percentiles(step, built_in, own)
    if not (names := sorted(name for name, own in scores.items() if (np.abs(own - 0.5) > 0).any())):
        return {}
    pooled = np.column_stack([scores[name] for name in names])
    correlations = pooled_correlations(pooled)
    strengths = dict(summary.group_by("signal").agg(pl.col("t_statistic").abs().max().fill_null(0)).iter_rows())
    kept = stand_ins(
        correlations, step.settings.verdicts.max_correlation, np.array([strengths.get(n, 0) for n in names])
    )
    clusters = {"signal": names, "kept_signal": [names[row] for row in kept]}
    return {
        "signal_correlations": long_rows({"signal": names}, {"other_signal": names}, correlation=correlations),
        "signal_clusters": pl.DataFrame(clusters | {"correlation": correlations[np.arange(len(names)), kept]}),
        "signal_factors": _factor_rows(names, correlations, len(pooled)),
    }


def _percentiles(step: AnalysisContext, built_in: list[str], own: list[str]) -> dict[str, Floats]:
    """On month starts only: a signal's order moves slowly, and a night should not read years of every one."""
    first = step.calendar.days[-1] - timedelta(days=365.25 * step.settings.verdicts.years)
    days = [day for day in step.calendar.period_starts("monthly") if day >= first] or step.calendar.days[-1:]
    symbols, is_member = step.market.symbols, step.members_on(days)
    values = feature_matrices(step, built_in, days, symbols) | signal_matrices(step, own, days, symbols)
    return {name: percentiles(np.where(is_member, matrix, np.nan))[is_member] for name, matrix in values.items()}


def _factor_rows(names: list[str], correlations: Floats, n_observations: int) -> pl.DataFrame:
    if len(names) < 3:
        return pl.DataFrame()
    mended = without_negative_eigenvalues(correlations)
    factors = factor_analysis_of_correlation(
        mended, n_observations, n_factors="kaiser", rotation="varimax", variables=names
    ).factors
    if factors is None:
        return pl.DataFrame()
    order = np.argsort(-factors.variance_shares, kind="stable")
    columns = {
        "factor": np.arange(len(order)) + 1,
        "label": [leading_variables(loadings, names) for loadings in factors.pattern.T[order]],
        "variance_share": factors.variance_shares[order],
    }
    return long_rows({"signal": names}, columns, loading=factors.pattern[:, order])
