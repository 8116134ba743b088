"""The script that an analyst would write: the first build's five core stages in pandas and scikit-learn.

    python -m benchmarks.plain_script DATA OUTPUT_FOLDER

It has no cleaning, no ids through time, no risk model, no versions, no checks and no report.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import AgglomerativeClustering
from sklearn.decomposition import PCA

FEATURE_WINDOWS = (5, 21, 63, 252)


def features(bars: pd.DataFrame) -> dict[int, pd.DataFrame]:
    """`bars` are sorted by symbol and date."""
    prices = bars.groupby("symbol", sort=False)["adj_close"]
    returns = prices.pct_change().groupby(prices.ngroup(), sort=False)
    tables = {}
    for n in FEATURE_WINDOWS:
        window = prices.rolling(n)
        tables[n] = bars[["symbol", "date"]].assign(
            momentum=prices.pct_change(n),
            volatility=returns.rolling(n).std().to_numpy(),
            zscore=(bars["adj_close"] - window.mean().to_numpy()) / window.std().to_numpy(),
        )
    return tables


def coherence(returns: pd.DataFrame) -> float:
    eigenvalues = np.linalg.eigvalsh(returns.corr(method="spearman"))[::-1]
    middle = (len(eigenvalues) - 1) / 2
    return float((middle - np.arange(len(eigenvalues))) @ eigenvalues / middle / eigenvalues.sum())


def promax(loadings: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    rows, rotation, criterion = loadings / lengths, np.eye(loadings.shape[1]), 0.0
    for _ in range(1000):
        rotated = rows @ rotation
        squares = rotated * rotated
        left, sizes, right = np.linalg.svd(rows.T @ (rotated * (squares - squares.mean(axis=0))))
        rotation, previous, criterion = left @ right, criterion, sizes.sum()
        if criterion < previous * (1 + 1e-6):
            break
    varimax = rows @ rotation
    fit = np.linalg.lstsq(varimax, varimax * np.abs(varimax) ** 3)[0]
    return varimax @ fit * np.linalg.norm(np.linalg.inv(fit), axis=1) * lengths


def study(returns: pd.DataFrame) -> pd.DataFrame:
    n, p = returns.shape
    pca = PCA().fit(((returns - returns.mean()) / returns.std()).to_numpy())
    values = pca.explained_variance_
    kept = max(1, int((values > max(1, (p - values[0]) / (p - 1) * (1 + np.sqrt(p / n)) ** 2)).sum()))
    vectors = pca.components_[:kept].T
    clusters = AgglomerativeClustering(11, metric="cosine", linkage="average").fit_predict(vectors)
    pattern = pd.DataFrame(promax(vectors * np.sqrt(values[:kept])), returns.columns).add_prefix("factor_")
    return pattern.assign(cluster=clusters, variance_share=values[0] / p)


def eigenportfolio(returns: pd.DataFrame) -> pd.Series:
    covariance = np.cov(returns, rowvar=False, aweights=0.5 ** (np.arange(len(returns))[::-1] / 63))
    volatilities = np.sqrt(np.diag(covariance))
    values, vectors = (part[..., ::-1] for part in np.linalg.eigh(covariance / np.outer(volatilities, volatilities)))
    kept = np.searchsorted(values.cumsum(), 0.7 * len(values)) + 1
    components = vectors[:, :kept] / volatilities[:, None]
    blend = (components * np.sign(components.sum(axis=0)) / np.abs(components).sum(axis=0)) @ values[:kept]
    return pd.Series(blend / np.abs(blend).sum(), returns.columns, name="weight")


def backtest(returns: pd.DataFrame, targets: dict[pd.Timestamp, pd.Series]) -> pd.Series:
    held, pending, earned = pd.Series(0.0, returns.columns), None, {}
    for day, moves in returns.fillna(0).iterrows():
        earned[day] = held @ moves
        held = held * (1 + moves) / (1 + earned[day])
        if pending is not None:
            earned[day] -= 0.0005 * (pending - held).abs().sum()
            held = pending
        pending = targets[day].reindex(held.index, fill_value=0) if day in targets and day.month in (1, 7) else None
    return pd.Series(earned, name="net_return")


def main(data: Path, output: Path) -> None:
    bars = pd.read_parquet(data / "us/prices.parquet").astype({"adj_close": float, "date": "datetime64[ns]"})
    bars = bars.sort_values(["symbol", "date"], ignore_index=True)
    members = pd.read_csv(data / "us/sp500_membership.csv", names=["symbol", "start", "end"], header=0)
    members = members.astype({"start": "datetime64[ns]", "end": "datetime64[ns]"})
    sectors = pd.read_csv(data / "us/sp500_constituents_2024-03.csv", index_col=0)
    sectors = sectors.filter(regex="(?i)sector").iloc[:, 0]
    returns = bars.pivot(index="date", columns="symbol", values="adj_close").pct_change().iloc[1:]

    def window(row: int, length: int, symbols: pd.Index) -> pd.DataFrame:
        part = returns.iloc[row - length + 1 : row + 1][symbols]
        part = part.loc[:, (part.count() >= 0.9 * length) & (part.max() > part.min())]
        values = part.to_numpy()
        return pd.DataFrame(np.where(np.isnan(values), np.nanmean(values, axis=0), values), columns=part.columns)

    readings, studies, targets = [], {}, {}
    for row, day in enumerate(returns.index):
        symbols = returns.columns.intersection(members["symbol"][(members["start"] <= day) & ~(members["end"] <= day)])
        for length in (n for n in (60, 252) if row >= n - 1):
            part = window(row, length, symbols)
            baskets = {"all": part.columns, **part.columns.groupby(sectors.reindex(part.columns))}
            readings += [(b, length, day, coherence(part[own])) for b, own in baskets.items() if len(own) >= 3]
        if row >= 125 and day.month != returns.index[row - 1].month:
            targets[day] = eigenportfolio(window(row, 126, symbols))
            if row >= 251:
                studies[day] = study(window(row, 252, symbols))

    by_symbol = bars.groupby("symbol", sort=False)["adj_close"]
    forward = {f"forward_{h}": by_symbol.shift(-h) / bars["adj_close"] - 1 for h in (1, 5, 21)}
    tables = {
        **{f"features_{n}": table for n, table in features(bars).items()},
        "targets": bars[["symbol", "date"]].assign(**forward),
        "coherence": pd.DataFrame(readings, columns=["basket", "window_days", "date", "coherence"]),
        "studies": pd.concat(studies, names=["date"]).reset_index(),
        "weights": pd.concat(targets, names=["date"]).reset_index(),
        "returns": backtest(returns, targets).rename_axis("date").reset_index(),
    }
    for name, table in tables.items():
        table.to_parquet(output / f"{name}.parquet")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
