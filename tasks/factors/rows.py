"""One date of one study, as rows of the factor tables."""

import numpy as np
import polars as pl

from eigenmart.numerics.long_form import long_rows
from eigenmart.numerics.spectrum import independent_days, noise_edge
from eigenmart.numerics.windows import standardize
from eigenmart.prices.panel import Sample
from eigenmart.structure.factor_labels import Classification, factor_labels, leading_variables, told_apart
from eigenmart.structure.factors import FactorAnalysis, Factors
from eigenmart.tasks.factors.history import Aligned
from eigenmart.tasks.studies import RETURNS, Options, Study

TABLES = (
    "factor_studies",
    "study_variables",
    "study_exclusions",
    "correlations",
    "eigenvalues",
    "component_loadings",
    "factors",
    "factor_loadings",
    "factor_memory",
    "factor_correlations",
    "rotation_matrices",
)
MAX_STORED_CORRELATIONS = 64  # variables


def study_rows(
    study: Study, sample: Sample, aligned: Aligned, method: Options, classification: Classification
) -> dict[str, pl.DataFrame]:
    """By table, without the study and the date."""
    analysis = aligned.analysis
    variables, eigenvalues = {"variable": analysis.variables}, analysis.eigenvalues
    shares = eigenvalues / (len(analysis.variables) - analysis.n_regressed)
    rows = {
        "factor_studies": _summary(analysis, method, sample.span),
        "study_variables": _variables(analysis),
        "eigenvalues": pl.DataFrame(
            {
                "component": np.arange(len(eigenvalues)) + 1,
                "eigenvalue": eigenvalues,
                "variance_share": shares,
                "cumulative_share": shares.cumsum(),
            }
        ),
    }
    if sample.left_out:
        rows["study_exclusions"] = pl.DataFrame(
            {"variable": list(sample.left_out), "reason": list(sample.left_out.values())}
        )
    if len(analysis.variables) <= MAX_STORED_CORRELATIONS:
        z, _ = standardize(sample.returns, span=sample.span)
        rows["correlations"] = long_rows(variables, {"other_variable": analysis.variables}, correlation=z.T @ z)
    components = {"component": np.arange(analysis.n_factors) + 1}
    if analysis.loadings is not None:
        rows["component_loadings"] = long_rows(variables, components, loading=analysis.loadings)
    if factors := analysis.factors:
        ids = {"factor_id": aligned.ids}
        rows |= {
            "factors": _factors(study, sample, aligned, factors, classification),
            "factor_loadings": long_rows(variables, ids, loading=factors.pattern, score_weight=factors.score_weights),
            "factor_correlations": long_rows(ids, {"other_factor_id": aligned.ids}, correlation=factors.correlations),
            "rotation_matrices": long_rows(components, ids, value=factors.rotation_matrix),
        }
        if aligned.average_loadings is not None:
            rows["factor_memory"] = long_rows(variables, ids, average_loading=aligned.average_loadings)
    return rows


def _summary(analysis: FactorAnalysis, method: Options, span: int) -> pl.DataFrame:
    tests, p, n = analysis.adequacy, len(analysis.variables), analysis.n_observations
    n_independent = n if analysis.n_regressed else independent_days(n, span)
    row = {
        "n_variables": p,
        "n_observations": n,
        "n_factors": analysis.n_factors,
        "noise_edge": noise_edge(analysis.eigenvalues[0], p - analysis.n_regressed, n_independent),
        "extraction": method["extraction"],
        "rotation": method["rotation"],
        "kmo": tests and tests.kmo,
        "bartlett_statistic": tests and tests.bartlett_statistic,
        "bartlett_p_value": tests and tests.bartlett_p_value,
        "note": " ".join(analysis.notes) or None,
        "return_days": span,
        "n_regressed": analysis.n_regressed,
    }
    return pl.DataFrame([row])


def _variables(analysis: FactorAnalysis) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "variable": analysis.variables,
            "mean": analysis.means,
            "standard_deviation": analysis.deviations,
            "kmo": analysis.adequacy and analysis.adequacy.kmo_per_variable,
            "communality": analysis.communalities,
        }
    ).fill_nan(None)


def _factors(
    study: Study, sample: Sample, aligned: Aligned, factors: Factors, classification: Classification
) -> pl.DataFrame:
    leaders = [leading_variables(loadings, sample.symbols) for loadings in factors.pattern.T]
    if study.name == RETURNS:
        labels = factor_labels(factors.pattern, sample.symbols, classification)
    else:
        labels = told_apart(leaders)
    return pl.DataFrame(
        {
            "factor_id": aligned.ids,
            "label": labels,
            "leading_variables": leaders,
            "variance_share": factors.variance_shares,
            "congruence": aligned.congruence,
            "is_new": aligned.is_new,
            "is_provisional": [is_new and sample.day not in study.anchors for is_new in aligned.is_new],
        }
    )
