"""Factor analysis of a table of variables, from adequacy to rotated loadings and scores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.numerics.lags import overlapping_sums
from eigenmart.numerics.observations import Observations, TableLike, dated_frame
from eigenmart.numerics.spectrum import Retention, Spectrum
from eigenmart.numerics.windows import standardize
from eigenmart.structure.adequacy import Adequacy, adequacy, dependent_variables
from eigenmart.structure.principal_axes import principal_axes
from eigenmart.structure.rotation import Rotation, rotation_matrix
from eigenmart.words import some

Extraction = Literal["components", "principal-axes"]

_MAX_NAMED = 12


@dataclass(frozen=True)
class Factors:
    """The rotated solution, for p variables and k factors."""

    pattern: Floats  # (p, k): the unrotated loadings times `rotation_matrix`
    rotation_matrix: Floats  # (k, k)
    score_weights: Floats  # (p, k): standardised variables times these are the regression scores

    @property
    def correlations(self) -> Floats:
        """(k, k); the identity after an orthogonal rotation."""
        return np.linalg.inv(self.rotation_matrix.T @ self.rotation_matrix)

    @property
    def variance_shares(self) -> Floats:
        """(k,): each factor's share of the total variance. They sum to the mean communality."""
        return np.diag(self.correlations @ self.pattern.T @ self.pattern) / len(self.pattern)


@dataclass(frozen=True)
class FactorAnalysis:
    """A result that cannot be computed is None, and `notes` says why."""

    variables: list[str]
    n_observations: int
    eigenvalues: Floats  # of the correlation matrix: the non-zero ones, largest first
    n_factors: int
    adequacy: Adequacy | None
    loadings: Floats | None  # (p, k), unrotated
    factors: Factors | None
    notes: list[str]
    means: Floats | None = None  # (p,); None when the analysis was of a correlation matrix
    deviations: Floats | None = None
    n_regressed: int = 0  # variables that have loadings, but no part in the eigenvalues, the tests or the scores

    @property
    def communalities(self) -> Floats | None:
        """(p,): the share of each variable's variance that the kept factors explain."""
        return None if self.loadings is None else (self.loadings**2).sum(axis=1)

    def scores(self, table: TableLike) -> Floats:
        """(n_days, k): the factors' values on each row of a table. A frame's columns are matched by name."""
        if self.factors is None or self.means is None or self.deviations is None:
            raise ValueError("Scores need a rotated solution that was fitted on observations")
        observed = Observations.of(table, None if hasattr(table, "columns") else self.variables)
        if missing := sorted(set(self.variables) - set(observed.names)):
            raise ValueError(f"The table lacks variables that were analysed: {some(missing)}")
        values = observed.values[:, [observed.names.index(name) for name in self.variables]]
        return factor_scores(values, self.means, self.deviations, self.factors.score_weights)

    def score_frame(self, table: TableLike) -> pl.DataFrame:
        """The same as factor_1, factor_2, ..., beside the table's dates."""
        return dated_frame(Observations.of(table).dates, _by_factor(self.scores(table)))

    def to_frame(self) -> pl.DataFrame:
        """A row for each variable: its communality, and its rotated loadings as factor_1, factor_2, ..."""
        if self.factors is None:
            raise ValueError(" ".join(self.notes))
        labels = {"variable": self.variables, "communality": self.communalities}
        return pl.DataFrame(labels | _by_factor(self.factors.pattern))


def _by_factor(columns: Floats) -> dict[str, Any]:
    return {f"factor_{number}": column for number, column in enumerate(columns.T, start=1)}


def factor_analysis(
    table: TableLike,
    *,
    n_factors: Retention = "noise-edge",
    extraction: Extraction = "components",
    rotation: Rotation = "promax",
    kaiser_normalization: bool = True,
    variables: Sequence[str] | None = None,
    span: int = 1,
    is_regressed: Bools | None = None,
) -> FactorAnalysis:
    """Analyse the Pearson correlations of `table`, (n_days, n_variables). A gap counts as the mean.

    With a `span`, they are those of overlapping sums of that many days, for markets that close at different hours.
    If `is_regressed` marks any variables, the factors come from the daily values of the others. The marked variables
    then get their loadings by regression on sums of `span` days.
    """
    observed = Observations.of(table, variables)
    observed.require_usable()
    values, names = observed.values, observed.names
    if is_regressed is not None and is_regressed.any():
        fitted = [name for name, is_left_out in zip(names, is_regressed, strict=True) if not is_left_out]
        z, deviations = standardize(values)
        spectrum = Spectrum.of_standardized(z[:, ~is_regressed])
        analysis = _analyse(spectrum, fitted, n_factors, extraction, rotation, kaiser_normalization)
        analysis = _with_regressed(analysis, overlapping_sums(z, span), names, is_regressed)
    else:
        z, deviations = standardize(values, span=span)
        spectrum = Spectrum.of_standardized(z, span)
        analysis = _analyse(spectrum, names, n_factors, extraction, rotation, kaiser_normalization)
    counts = np.isfinite(values).sum(axis=0)
    means = np.nansum(values, axis=0) / counts
    deviations = deviations * np.sqrt(counts / (counts - 1))
    return replace(analysis, n_observations=len(values), means=means, deviations=deviations)


def factor_analysis_of_correlation(
    correlation: TableLike,
    n_observations: int,
    *,
    n_factors: Retention = "noise-edge",
    extraction: Extraction = "components",
    rotation: Rotation = "promax",
    kaiser_normalization: bool = True,
    variables: Sequence[str] | None = None,
) -> FactorAnalysis:
    """The same, where only the correlation matrix is known."""
    observed = Observations.of(correlation, variables)
    matrix, names = observed.values, observed.names
    is_symmetric = matrix.shape == matrix.T.shape and np.allclose(matrix, matrix.T)
    if not (is_symmetric and np.allclose(np.diag(matrix), 1) and np.linalg.eigvalsh(matrix)[0] > -1e-8):
        raise ValueError("Expected a symmetric, positive semi-definite matrix with ones on its diagonal")
    spectrum = Spectrum.of_correlation(matrix, n_observations)
    return _analyse(spectrum, names, n_factors, extraction, rotation, kaiser_normalization)


def factor_scores(values: Floats, means: Floats, deviations: Floats, weights: Floats) -> Floats:
    """A gap counts as the mean; a row of nothing but gaps has no score."""
    scores = np.nan_to_num((values - means) / deviations) @ weights
    return np.where(np.isnan(values).all(axis=1, keepdims=True), np.nan, scores)


def _analyse(
    spectrum: Spectrum,
    names: list[str],
    rule: Retention,
    extraction: Extraction,
    rotation: Rotation,
    normalize: bool,
) -> FactorAnalysis:
    notes: list[str] = []
    tests = adequacy(spectrum)
    if tests is None:
        notes.append(f"No KMO or Bartlett test: {_why_untested(spectrum, names)}.")
    count = spectrum.count_kept(rule)
    if isinstance(rule, int) and count < rule:
        notes.append(f"Kept {count} factors, not {rule}: that is the rank of the correlation matrix.")

    loadings, problem = _extract(spectrum, count, extraction, names)
    factors = None
    if loadings is None:
        notes.append(f"No loadings: {problem}.")
    elif (matrix := rotation_matrix(loadings, rotation, normalize=normalize)) is None:
        notes.append(f"No rotated loadings: {rotation} did not converge. Keep fewer factors, or rotate another way.")
    else:
        # Regression weights, pinv(R) times the structure. Components lie within the first eigenvectors.
        span = count if extraction == "components" else spectrum.rank
        vectors, structure = spectrum.vectors(span), loadings @ np.linalg.inv(matrix).T
        factors = Factors(loadings @ matrix, matrix, vectors / spectrum.eigenvalues[:span] @ (vectors.T @ structure))
    return FactorAnalysis(names, spectrum.n_observations, spectrum.eigenvalues, count, tests, loadings, factors, notes)


def _with_regressed(analysis: FactorAnalysis, sums: Floats, names: list[str], is_regressed: Bools) -> FactorAnalysis:
    """Extends the analysis of the other variables to all of `names`, whose overlapping `sums` are standardised by day.

    A regressed variable's loadings are its correlations with the factors' sums, once those are made uncorrelated with
    the least change. Its communality is therefore the R-squared of the regression.
    """

    def for_all(fitted: Floats, regressed: Floats | float) -> Floats:
        rows = np.empty((len(names), *fitted.shape[1:]))
        rows[~is_regressed], rows[is_regressed] = fitted, regressed
        return rows

    tests, loadings, factors = analysis.adequacy, analysis.loadings, analysis.factors
    if tests:
        tests = replace(tests, kmo_per_variable=for_all(tests.kmo_per_variable, np.nan))
    if loadings is not None:
        scores, own = sums[:, ~is_regressed] @ np.linalg.pinv(loadings).T, sums[:, is_regressed]
        left, _, right = np.linalg.svd(scores, full_matrices=False)
        loadings = for_all(loadings, (own / np.linalg.norm(own, axis=0)).T @ left @ right)
        if factors:
            matrix = factors.rotation_matrix
            factors = Factors(loadings @ matrix, matrix, for_all(factors.score_weights, 0))
    return replace(
        analysis,
        variables=names,
        adequacy=tests,
        loadings=loadings,
        factors=factors,
        n_regressed=int(is_regressed.sum()),
    )


def _extract(spectrum: Spectrum, count: int, extraction: Extraction, names: list[str]) -> tuple[Floats | None, str]:
    """Unrotated loadings, or the reason why there are none."""
    if extraction == "components":
        return spectrum.loadings(count), ""
    if extraction != "principal-axes":
        raise ValueError(f"Expected the extraction components or principal-axes, not {extraction!r}")
    loadings, has_converged = principal_axes(spectrum, count)
    if (improper := np.flatnonzero((loadings**2).sum(axis=1) >= 1 - 1e-9)).size:
        return None, f"a Heywood case, with a communality of 1 or more for {_listed(names, improper)}"
    if not has_converged:
        return None, "principal axes did not converge"
    if (loadings**2).sum(axis=0).min() < 1e-8:
        return None, f"the shared variance does not hold {count} factors"
    return loadings, ""


def _why_untested(spectrum: Spectrum, names: list[str]) -> str:
    p, n = spectrum.n_variables, spectrum.n_observations
    if spectrum.rank == p:
        return f"the overlapping sums are worth {n} observations, which is too few for {p} variables"
    if p >= n:
        return f"the correlation matrix is singular, with {p} variables on {n} observations"
    dependent = _listed(names, dependent_variables(spectrum))
    return f"the correlation matrix is singular, because {dependent} are linearly dependent"


def _listed(names: list[str], positions: Iterable[int]) -> str:
    return some(sorted(names[position] for position in positions), _MAX_NAMED)
