"""The mathematics alone, in memory, beside the libraries that a script would use. BLAS has one thread on both sides."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import talib
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles
from skfolio.model_selection import WalkForward, cross_val_predict
from skfolio.moments import DenoiseCovariance
from skfolio.optimization import MeanRisk
from skfolio.prior import EmpiricalPrior
from sklearn.decomposition import FactorAnalysis
from statsmodels.multivariate.factor import Factor

from benchmarks import plain_script
from benchmarks.timing import best_of, compare
from eigenmart import factor_analysis, rolling_coherence, walk_forward
from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.windows import carry_forward, standardize
from eigenmart.prices.panel import Panel
from eigenmart.risk.fit import fit_model
from eigenmart.tasks.features import feature_tables

N_WINDOWS = 500


def coherence(data: Path) -> None:
    for window in (60, 252):
        _coherence(_returns(data, N_WINDOWS + window - 1), window)


def _coherence(returns: Floats, window: int) -> None:
    frame, ends = pd.DataFrame(returns), range(window, len(returns) + 1)
    theirs, expected = best_of(1, lambda: [plain_script.coherence(frame.iloc[end - window : end]) for end in ends])
    ours, found = best_of(5, lambda: rolling_coherence(returns, window))
    assert_allclose(found["coherence"][window - 1 :], expected, atol=1e-10)

    ranked = np.ascontiguousarray(standardize(frame.head(window).rank().to_numpy())[0])
    floor, _ = best_of(5, lambda: [np.linalg.eigvalsh(ranked @ ranked.T) for _ in ends])
    work = f"Rolling coherence, 500 symbols, {window} days"
    compare(work, "pandas Spearman + eigvalsh", ours, theirs)
    compare(work, "Gram product + eigvalsh alone", ours, floor)


def features(data: Path) -> None:
    """Every side starts from the long table and ends with a value for each of its rows."""
    bars = pl.read_parquet(data / "us/prices.parquet").select("symbol", "date", pl.col("adj_close").cast(pl.Float64))
    bars = bars.sort("symbol", "date")
    frame = bars.to_pandas()
    ours, found = best_of(3, lambda: _our_features(bars))
    theirs, expected = best_of(3, lambda: plain_script.features(frame))
    compiled, third = best_of(3, lambda: _talib_features(frame))
    # The peers count a symbol's own rows, so they agree wherever it has no gaps.
    is_apple = (frame["symbol"] == "AAPL").to_numpy()
    for rows, n in zip(found, plain_script.FEATURE_WINDOWS, strict=True):
        for name in ("momentum", "volatility", "zscore"):
            for peer in (expected[n], third[n]):
                assert_allclose(rows.filter(symbol="AAPL")[name][n:], np.asarray(peer[name])[is_apple][n:], atol=1e-6)
    compare("Features, US", "pandas groupby-rolling", ours, theirs)
    compare("Features, US", "TA-Lib", ours, compiled)


def _our_features(bars: pl.DataFrame) -> list[pl.DataFrame]:
    runs, days = bars["symbol"].rle().struct.unnest(), bars["date"].unique().sort()
    levels = np.full((len(days), len(runs)), np.nan, order="F")
    rows = np.searchsorted(days.to_physical().to_numpy(), bars["date"].to_physical().to_numpy())
    levels[rows, np.repeat(np.arange(len(runs)), runs["len"])] = bars["adj_close"].to_numpy()
    has_bar, returns = ~np.isnan(levels), levels / np.roll(levels, 1, axis=0) - 1
    returns[0] = np.nan
    symbols = runs["value"].to_list()
    never = np.zeros_like(has_bar)
    panel = Panel(
        days.to_list(),
        symbols,
        returns,
        returns,
        carry_forward(levels),
        *[has_bar] * 3,
        never,
        never,
        levels,
        np.zeros(len(symbols)),
    )
    return feature_tables(panel, date.min, list(plain_script.FEATURE_WINDOWS), [], None)[0]


def _talib_features(bars: pd.DataFrame) -> dict[int, dict[str, Floats]]:
    series = [prices.to_numpy() for _, prices in bars.groupby("symbol")["adj_close"]]
    returns = [talib.ROCP(prices, 1) for prices in series]
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            n: {
                "momentum": np.concatenate([talib.ROCP(p, n) for p in series]),
                "volatility": np.concatenate([talib.STDDEV(r, n) for r in returns]) * (n / (n - 1)) ** 0.5,
                "zscore": np.concatenate([(p - talib.SMA(p, n)) / talib.STDDEV(p, n) for p in series])
                / (n / (n - 1)) ** 0.5,
            }
            for n in plain_script.FEATURE_WINDOWS
        }


def factor_study(data: Path) -> None:
    returns = _returns(data, 252)
    ours, found = best_of(5, lambda: factor_analysis(returns))
    scaled = (returns - returns.mean(axis=0)) / returns.std(axis=0)

    def with_statsmodels() -> Floats:
        # One iteration from communalities of 1 is principal components, as ours are, and its fastest fit.
        fit = Factor(returns, found.n_factors, smc=False).fit(maxiter=1)
        fit.rotate("promax")
        return np.asarray(fit.loadings)

    def with_sklearn() -> Floats:
        return FactorAnalysis(found.n_factors, rotation="varimax").fit(scaled).components_.T

    peers = {
        "statsmodels Factor": best_of(5, with_statsmodels),
        "scikit-learn FactorAnalysis": best_of(5, with_sklearn),
    }
    assert found.factors is not None
    for _, loadings in peers.values():  # they extract in other ways, but must find much the same space
        assert np.median(np.cos(subspace_angles(found.factors.pattern, loadings))) > 0.99
    name = min(peers, key=lambda name: peers[name][0])
    compare("Factor study with promax, 500 x 252", f"{name}, the faster of two", ours, peers[name][0])


def min_variance(data: Path, window: int = 504, hold: int = 21) -> None:
    returns = _returns(data, window + 24 * hold)

    def refit_monthly() -> Floats:
        ends = range(window, len(returns) - hold + 1, hold)
        targets = {end - 1: fit_model(returns[end - window : end]).min_variance_weights() for end in ends}
        return walk_forward(returns, targets).gross_return[window:]

    prior = EmpiricalPrior(covariance_estimator=DenoiseCovariance())
    peer = MeanRisk(prior_estimator=prior, min_weights=-1, max_weights=1)
    ours, found = best_of(3, refit_monthly)
    theirs, expected = best_of(1, lambda: cross_val_predict(peer, returns, cv=WalkForward(hold, window)))
    assert np.corrcoef(found, expected.returns)[0, 1] > 0.7  # two estimates of one portfolio
    compare("Walk-forward minimum variance, 500 symbols, 24 months", "skfolio, denoised", ours, theirs)


def _returns(data: Path, n_days: int) -> Floats:
    """The last days of 500 US symbols that have no gap in them."""
    prices = pd.read_parquet(data / "us/prices.parquet").pivot(index="date", columns="symbol", values="adj_close")
    complete = prices.astype(float).pct_change().tail(n_days).dropna(axis=1)
    returns = complete.loc[:, (complete == 0).mean() < 0.1].iloc[:, :500]
    assert returns.shape == (n_days, 500)
    return np.ascontiguousarray(returns)
