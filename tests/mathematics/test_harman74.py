"""Every figure that R's psych and GPArotation give for a textbook correlation matrix."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

from eigenmart import cluster_variables, factor_analysis, factor_analysis_of_correlation
from eigenmart.structure.coherence import coherence_of_eigenvalues

R = json.loads((Path(__file__).parents[1] / "data" / "harman74.json").read_text())


def analyse(**options):
    return factor_analysis_of_correlation(R["correlation"], R["n_observations"], n_factors=R["n_factors"], **options)


def observations():
    """145 rows whose correlation matrix is exactly the textbook's."""
    noise = np.random.default_rng(0).normal(size=(R["n_observations"], 24))
    return np.linalg.qr(noise - noise.mean(axis=0))[0] @ np.linalg.cholesky(R["correlation"]).T


def test_adequacy():
    tests = analyse().adequacy
    assert tests.kmo == pytest.approx(R["kmo"], abs=1e-10)
    assert_allclose(tests.kmo_per_variable, R["kmo_per_variable"], atol=1e-10)
    assert tests.bartlett_statistic == pytest.approx(R["bartlett"]["statistic"], abs=1e-8)
    assert tests.bartlett_degrees_of_freedom == R["bartlett"]["df"]
    assert tests.bartlett_p_value == pytest.approx(R["bartlett"]["p_value"], rel=1e-8, abs=0)


def test_eigenvalues_and_loadings():
    analysis = analyse()
    assert_allclose(analysis.eigenvalues, R["eigenvalues"], atol=1e-10)
    assert_allclose(analysis.loadings, R["loadings"], atol=1e-10)


@pytest.mark.parametrize("rotation", ["varimax", "quartimax", "equamax", "promax", "oblimin"])
def test_rotations(rotation):
    for analysis in (analyse(rotation=rotation), factor_analysis(observations(), n_factors=4, rotation=rotation)):
        assert_allclose(analysis.factors.pattern, R[rotation]["loadings"], atol=1e-5, rtol=0)
        assert_allclose(analysis.factors.correlations, R[rotation]["phi"], atol=1e-5, rtol=0)


def test_principal_axes():
    communalities = analyse(extraction="principal-axes").communalities
    assert_allclose(communalities, R["principal_axis_communalities"], atol=1e-7, rtol=0)


def test_complete_linkage():
    clustering = cluster_variables(observations(), n_clusters=5, distance="loading", linkage="complete", n_components=4)
    assert_allclose(clustering.tree[:, 2], R["complete_linkage"]["heights"], atol=1e-10)
    assert adjusted_rand_score(clustering.labels, R["complete_linkage"]["five_clusters"]) == 1


def test_coherence():
    assert coherence_of_eigenvalues(analyse().eigenvalues, 24) == pytest.approx(R["coherence"], abs=1e-12)
