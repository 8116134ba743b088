"""Every stage worked out again in plain pandas and numpy, from the user's files, sharing no code with the product."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score


class PlainMarket:
    def __init__(self, bars, members):
        """`bars` has symbol, date, close, adj_close and volume; `members` has symbol, start and end."""
        bars = bars.assign(date=pd.to_datetime(bars["date"]))
        close, adjusted, volume = (
            bars.pivot(index="date", columns="symbol", values=name).astype(float)
            for name in ("close", "adj_close", "volume")
        )
        self.has_bar = close.notna()
        self.observed = self.has_bar & ~((volume == 0) & np.isclose(close, close.ffill().shift(), rtol=2e-7, atol=0))
        self.levels = adjusted.where(self.observed).ffill()
        self.total_returns = (self.levels / self.levels.shift() - 1).where(self.observed)
        self.returns = self.total_returns.where(self.observed.shift(fill_value=False))
        self.spells = members.assign(start=pd.to_datetime(members["start"]), end=pd.to_datetime(members["end"]))

    def window(self, day, length):
        spells = self.spells[(self.spells["start"] <= day) & ~(self.spells["end"] <= day)]
        returns = self.returns.loc[:day, sorted(set(spells["symbol"]) & set(self.returns))].tail(length)
        return returns.loc[:, (returns.count() >= 0.9 * length) & (returns.nunique() > 1)]

    def features(self, n, symbols):
        levels, observed, returns = self.levels[symbols], self.observed[symbols], self.returns[symbols]
        is_ready = levels.shift(n).notna() & (observed.rolling(n).sum() >= 0.9 * n) & self.has_bar[symbols]
        is_constant = levels.rolling(n).max() == levels.rolling(n).min()
        return {
            "momentum": (levels / levels.shift(n) - 1).where(is_ready),
            "volatility": returns.rolling(n, min_periods=int(np.ceil(0.9 * n))).std().where(is_ready),
            "zscore": ((levels - levels.rolling(n).mean()) / levels.rolling(n).std()).where(is_ready & ~is_constant),
        }

    def targets(self, day):
        returns = self.window(day, 126)
        weights = pd.Series(0.5 ** (np.arange(126)[::-1] / 63), returns.index)
        observed_weight = returns.notna().mul(weights, axis=0).sum()
        centred = (returns - returns.mul(weights, axis=0).sum() / observed_weight).fillna(0)
        covariance = centred.T @ centred.mul(weights, axis=0)
        scale = np.sqrt(np.diag(covariance))
        eigenvalues, vectors = descending_eigenpairs(covariance / np.outer(scale, scale))
        kept = np.argmax(eigenvalues.cumsum() >= 0.7 * len(eigenvalues)) + 1
        components = vectors[:, :kept] / (scale / np.sqrt(observed_weight.to_numpy()))[:, None]
        components *= np.sign(components.sum(axis=0)) / np.abs(components).sum(axis=0)
        blend = components @ eigenvalues[:kept]
        columns = {"eigen": blend / np.abs(blend).sum(), "market": components[:, 0], "equal": 1 / len(blend)}
        return pd.DataFrame(columns, returns.columns)


def descending_eigenpairs(matrix):
    eigenvalues, vectors = np.linalg.eigh(matrix)
    return eigenvalues[::-1], vectors[:, ::-1]


def stored(home, query, *parameters):
    return home.sql(query, *parameters).to_pandas()


def wide(rows, value, like):
    return rows.pivot(index="date", columns="symbol", values=value).reindex(index=like.index, columns=like.columns)


def check_features(home, market, symbols):
    """Every row of these symbols, since a reordering would show only on a large frame."""
    for n in (5, 21, 63, 252):
        rows = stored(home, "from features where window_days = ? and symbol in (select unnest(?))", n, symbols)
        for name, expected in market.features(n, symbols).items():
            # pandas' rolling variance is the rougher of the two where a window barely moves.
            tolerance = {"momentum": 1e-8, "volatility": 1e-7, "zscore": 1e-3}[name]
            assert_allclose(
                wide(rows, name, expected[symbols]), expected[symbols], atol=tolerance, err_msg=f"{name} {n}"
            )
    for h in (1, 5, 21):
        closes = market.levels.where(market.observed)[symbols]
        expected = closes.shift(-h) / closes - 1
        rows = stored(home, "from targets where horizon_days = ? and symbol in (select unnest(?))", h, symbols)
        assert_allclose(wide(rows, "forward_return", expected), expected, atol=1e-8)


def check_study(home, market, day):
    def rows(table, order):
        return stored(home, f"select * from {table} where study = 'returns' and date = ? order by {order}", day)

    returns = market.window(day, 252)
    p = returns.shape[1]
    eigenvalues, vectors = descending_eigenpairs(returns.fillna(returns.mean()).corr())
    k = (eigenvalues > max(1, (p - eigenvalues[0]) / (p - 1) * (1 + np.sqrt(p / 252)) ** 2)).sum()
    loadings = vectors[:, :k] * np.sqrt(eigenvalues[:k])
    assert rows("factor_studies", "date")[["n_variables", "n_factors"]].to_numpy().tolist() == [[p, k]]
    assert_allclose(rows("eigenvalues", "component")["eigenvalue"], eigenvalues[:251], atol=1e-7)
    found = rows("component_loadings", "variable, component")["loading"].to_numpy().reshape(p, k)
    assert_allclose(found * np.sign((found * loadings).sum(axis=0)), loadings, atol=1e-6)

    pattern = rows("factor_loadings", "variable, factor_id")["loading"].to_numpy().reshape(p, k)
    phi = rows("factor_correlations", "factor_id, other_factor_id")["correlation"].to_numpy().reshape(k, k)
    assert_allclose(pattern @ phi @ pattern.T, loadings @ loadings.T, atol=1e-6)
    assert_allclose(
        found @ rows("rotation_matrices", "component, factor_id")["value"].to_numpy().reshape(k, k), pattern, atol=1e-8
    )
    today = ((returns.iloc[-1] - returns.mean()) / returns.std()).fillna(0)
    assert_allclose(rows("factor_scores", "factor_id")["score"], np.linalg.lstsq(pattern, today)[0], atol=1e-6)

    tree = hierarchy.linkage(pdist(vectors[:, :k], "cosine"), "average")
    clusters = rows("clusters", "variable")
    assert clusters["variable"].tolist() == returns.columns.tolist()
    assert_allclose(rows("cluster_merges", "step")["height"], tree[:, 2], atol=1e-6)
    fresh = hierarchy.fcluster(tree, clusters["tree_cluster"].max(), "maxclust")
    assert adjusted_rand_score(clusters["tree_cluster"], fresh) == 1
    assert sorted(clusters["cluster_id"][clusters["is_representative"]]) == sorted(set(clusters["cluster_id"]))


def check_coherence(home, market, day, basket="all", symbols=None):
    for length in (60, 252):
        returns = market.window(day, length)
        ranks = returns.filter(items=symbols or returns.columns).round(12).rank()
        eigenvalues = descending_eigenpairs(ranks.fillna(ranks.mean()).corr())[0]
        n = len(eigenvalues)
        expected = (1 - np.arange(n) / ((n - 1) / 2)) @ eigenvalues / n
        query = "select n_symbols, coherence from coherence where basket = ? and window_days = ? and date = ?"
        assert_allclose(home.sql(query, basket, length, day).row(0), (n, expected), atol=1e-6)


def check_portfolios(home, market, rebalance_day):
    """The targets, and the next 100 days of a book that is bought at the next close and left to drift."""
    for strategy, target in market.targets(rebalance_day).items():
        query = "select weight from portfolio_weights where strategy = ? and date = ? and is_rebalance order by symbol"
        assert_allclose(stored(home, query, strategy, rebalance_day)["weight"], target, atol=1e-7)
        query = "select * from portfolio_returns where strategy = ? and date > ? order by date limit 100"
        record = stored(home, query, strategy, rebalance_day)
        trade_day = record["date"].iloc[0]

        query = "select symbol, weight from portfolio_positions where strategy = ? and date = ?"
        before = stored(home, query, strategy, rebalance_day).set_index("symbol")["weight"]
        before, target = (weights.reindex(market.levels.columns, fill_value=0) for weights in (before, target))
        moves = market.total_returns.loc[trade_day]
        before = before * (1 + moves.fillna(0)) / (1 + before @ moves.fillna(0))
        room = target.abs().sum() - before[moves.isna()].abs().sum()
        bought = (target * min(1, room / target[moves.notna()].abs().sum())).where(moves.notna(), before)
        turnover = (bought - before).abs().sum()
        assert_allclose(
            (1 + record["net_return"][0]) / (1 + record["gross_return"][0]), 1 - 0.0005 * turnover, atol=1e-9
        )

        growth = (market.levels.loc[record["date"]] / market.levels.loc[trade_day] - 1).fillna(0)
        assert_allclose(record["nav"] / record["nav"][0], 1 + growth @ bought, atol=1e-6)
