import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from planted import planted_groups
from statsmodels.multivariate.factor_rotation import rotate_factors

from eigenmart import factor_analysis, factor_analysis_of_correlation
from eigenmart.structure import rotation

ROTATIONS = ["varimax", "quartimax", "equamax", "promax", "oblimin", "none"]


@pytest.mark.parametrize("rule", ["noise-edge", "kaiser", "parallel", 0.7, 4])
def test_every_retention_rule_finds_the_planted_count(rule):
    assert factor_analysis(planted_groups()[0], n_factors=rule).n_factors == 4


def test_noise_keeps_one_factor_where_kaiser_keeps_many():
    noise = np.random.default_rng(1).normal(size=(252, 100))
    counts = [
        factor_analysis(noise, n_factors=rule, rotation="none").n_factors
        for rule in ("noise-edge", "parallel", "kaiser")
    ]
    assert counts[:2] == [1, 1]
    assert counts[2] > 35


@pytest.mark.parametrize("extraction", ["components", "principal-axes"])
def test_scores_recover_the_planted_factors(extraction):
    returns, groups, truth = planted_groups(market=0)
    analysis = factor_analysis(returns, extraction=extraction)
    found = analysis.factors.pattern.argmax(axis=1)
    for group in range(4):
        [factor] = set(found[groups == group])
        assert np.corrcoef(analysis.scores(returns)[:, factor], truth[:, group])[0, 1] > 0.92


def test_component_scores_have_the_factors_correlations():
    returns = planted_groups(n_groups=5, per_group=20, n_days=60)[0]
    analysis = factor_analysis(returns)
    assert_allclose(np.cov(analysis.scores(returns).T), analysis.factors.correlations, atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("method", ROTATIONS)
def test_rotation_preserves_communalities(method, seed):
    returns = planted_groups(n_groups=2 + seed, seed=seed)[0]
    analysis = factor_analysis(returns, rotation=method, kaiser_normalization=bool(seed % 2))
    factors = analysis.factors
    assert_allclose(np.diag(factors.pattern @ factors.correlations @ factors.pattern.T), analysis.communalities)
    assert_allclose(np.diag(factors.correlations), 1)
    assert_allclose(analysis.loadings @ factors.rotation_matrix, factors.pattern)
    assert factors.variance_shares.sum() == pytest.approx(analysis.communalities.mean())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", ROTATIONS)
def test_order_and_scale_of_the_columns_change_nothing(method, seed):
    returns = planted_groups(seed=seed)[0]
    random = np.random.default_rng(seed)
    order = random.permutation(24)
    plain = factor_analysis(returns, rotation=method)
    mixed = factor_analysis(returns[:, order] * random.uniform(0.01, 100, 24), rotation=method)
    assert_allclose(mixed.factors.pattern, plain.factors.pattern[order], atol=1e-5)


def test_varimax_without_normalisation_matches_statsmodels():
    analysis = factor_analysis(planted_groups()[0], rotation="varimax", kaiser_normalization=False)
    theirs = rotate_factors(analysis.loadings, "varimax", tol=1e-7)[0]
    assert_allclose(np.sort(np.abs(analysis.factors.pattern)), np.sort(np.abs(theirs)), atol=1e-5)


def test_more_variables_than_days_has_no_adequacy_but_goes_on():
    returns = planted_groups(per_group=20, n_days=50)[0]
    analysis = factor_analysis(returns)
    assert analysis.adequacy is None
    assert "80 variables on 50 observations" in analysis.notes[0]
    assert_allclose(analysis.eigenvalues, np.linalg.eigvalsh(np.corrcoef(returns.T))[::-1][:49])
    assert analysis.factors.pattern.shape == (80, 4)


def test_a_singular_matrix_names_the_variables_at_fault():
    table = pl.DataFrame(planted_groups()[0]).with_columns(spread=pl.col("column_1") - 2 * pl.col("column_7"))
    analysis = factor_analysis(table)
    assert analysis.adequacy is None
    assert "because column_1, column_7, spread are linearly dependent" in analysis.notes[0]


def test_a_heywood_case_gives_no_numbers():
    # One factor would need a loading of sqrt(0.8 x 0.8 / 0.5) = 1.13 on a.
    matrix = [[1, 0.8, 0.8], [0.8, 1, 0.5], [0.8, 0.5, 1]]
    analysis = factor_analysis_of_correlation(matrix, 100, n_factors=1, extraction="principal-axes", variables="abc")
    assert analysis.notes == ["No loadings: a Heywood case, with a communality of 1 or more for a."]
    assert (analysis.loadings, analysis.factors, analysis.communalities) == (None, None, None)


@pytest.mark.parametrize("method", ["varimax", "promax", "oblimin"])
def test_a_rotation_that_does_not_converge_gives_no_pattern(method, monkeypatch):
    monkeypatch.setattr(rotation, "MAX_ITERATIONS", 2)
    analysis = factor_analysis(planted_groups()[0], rotation=method)
    assert analysis.factors is None
    assert f"{method} did not converge" in analysis.notes[0]


def test_a_gap_counts_as_the_mean():
    table = pd.DataFrame(planted_groups()[0])
    table.iloc[5:30, 3] = np.nan
    expected = np.linalg.eigvalsh(table.fillna(table.mean()).corr())[::-1]
    assert_allclose(factor_analysis(table).eigenvalues, expected)


def test_numpy_polars_and_pandas_agree():
    returns, names = planted_groups()[0], [f"S{i}" for i in range(24)]
    expected = factor_analysis(returns, variables=names)
    for table in (pl.DataFrame(returns, schema=names), pd.DataFrame(returns, columns=names)):
        assert factor_analysis(table).variables == names
        assert_allclose(factor_analysis(table).factors.pattern, expected.factors.pattern, atol=1e-9)


@pytest.mark.parametrize(
    ("extra", "message"),
    [(pl.lit("2024-01-02"), "not numbers.*: extra"), (pl.lit(0.1), r"extra \(does not vary\)")],
)
def test_unusable_columns_are_named(extra, message):
    with pytest.raises(ValueError, match=message):
        factor_analysis(pl.DataFrame(planted_groups()[0]).with_columns(extra=extra))


def test_the_package_imports_neither_prefect_nor_duckdb():
    code = "import sys, eigenmart; print({'prefect', 'duckdb', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
