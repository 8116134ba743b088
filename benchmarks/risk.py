"""Grade the risk model on real markets, beside its peers.

    python -m benchmarks.risk DATA

DATA holds us/ and csi300/. Our figures are read from a warehouse that the nightly flow builds with its defaults.
The peers get the same dates, symbols and window, and go through the same walk-forward with its next-close trades.
"""

import argparse
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks.risk_peers import PEERS
from eigenmart.flows.launch import run_night
from eigenmart.portfolios.backtest import walk_forward
from eigenmart.prices.panel import Panel
from eigenmart.risk.measures import tail_multiples
from eigenmart.settings.risk import RiskSettings
from eigenmart.tasks.market import Market
from eigenmart.tasks.risk.models import StoredModels
from eigenmart.warehouse.releases import current_release, open_release
from eigenmart.warehouse.store import Scope, Store

SETTINGS = """
[universes.us]
prices = ['{data}/us/prices.parquet', '{data}/us/benchmarks.parquet']
members = '{data}/us/sp500_membership.csv'
benchmark = "SPY"

[universes.csi300]
prices = '{data}/csi300/prices.parquet'
members = '{data}/csi300/membership.csv'

[portfolios]
strategies = ["equal", "eigen", "min_variance", "stat_arb"]
"""
PERIODS = {
    "us": {
        "2010-2024": (date(2010, 1, 1), date.max),
        "2010-2017": (date(2010, 1, 1), date(2017, 12, 31)),
        "2018-2024": (date(2018, 1, 1), date.max),
    },
    "csi300": {"2016-2018": (date.min, date.max)},
}
# Our window, and a shorter one in case the peers, which weigh all days alike, do better with it.
PEER_WINDOWS = (504, 252)
N_RANDOM_BOOKS = 100
ANNUALISED = 252**0.5


@dataclass(frozen=True)
class Built:
    store: Store
    universe: str
    panel: Panel

    def read(
        self,
        table: str,
        columns: Sequence[str] = (),
        since: date | None = None,
        until: date | None = None,
        **where: object,
    ) -> pl.DataFrame:
        return self.store.read(table, Scope(self.universe, since, until, where), columns)

    def show(self, title: str, rows: pl.DataFrame, **figures: pl.Expr) -> None:
        """Print `figures` for each period and name."""
        tables = [
            rows.filter(pl.col("date").is_between(*dates))
            .group_by(pl.lit(period).alias("period"), "name", maintain_order=True)
            .agg(**figures)
            for period, dates in PERIODS[self.universe].items()
        ]
        print(f"\n{self.universe}: {title}\n{pl.concat(tables)}", flush=True)


def compare_min_variance(built: Built) -> None:
    panel, ours = built.panel, built.read("portfolio_returns", strategy="min_variance")
    windows = dict(built.read("risk_models").select("date", "window_days").iter_rows())
    decided = built.read("portfolio_weights", strategy="min_variance", is_rebalance=True)
    samples = {}
    for (day,), rows in decided.filter(pl.col("date") >= date(2009, 12, 1)).group_by("date", maintain_order=True):
        samples[panel.row(day)] = np.searchsorted(panel.symbols, rows["symbol"]), windows[day]

    z_scores = built.read("risk_outcomes", portfolio="min_variance").select("date", "z_score")
    records = [ours.join(z_scores, on="date").with_columns(name=pl.lit("min_variance"))]
    for (peer, estimate), longest in product(PEERS.items(), PEER_WINDOWS):
        name = f"{peer}, {longest} days"
        targets, forecasts = {}, np.full(len(panel.days), np.nan)
        for row, (columns, length) in samples.items():
            window = panel.returns[row - min(length, longest) + 1 : row + 1, columns]
            # The peers do better with a gap as the symbol's mean than as the market's return.
            covariance = estimate(np.where(np.isnan(window), np.nanmean(window, axis=0), window))
            unscaled = np.linalg.solve(covariance, np.ones(len(columns)))
            targets[row] = np.zeros(len(panel.symbols))
            targets[row][columns] = unscaled / unscaled.sum()
            forecasts[row + 2 :] = unscaled.sum() ** -0.5
        record = walk_forward(panel.total_returns, targets)
        columns = {"gross_return": record.gross_return, "turnover": record.turnover}
        rows = pl.DataFrame({"date": panel.days, "z_score": record.gross_return / forecasts, "name": name} | columns)
        records.append(rows.drop_nans())
    built.show(
        "minimum variance, before costs",
        pl.concat(records, how="diagonal"),
        days=pl.len(),
        volatility=pl.col("gross_return").std() * ANNUALISED,
        bias=pl.col("z_score").std(),
        yearly_turnover=pl.col("turnover").mean() * 252,
    )


def grade_forecasts(built: Built) -> None:
    """The strategies as the warehouse graded them, and books of random weights that are drawn anew each month."""
    panel, settings, random = built.panel, RiskSettings(), np.random.default_rng(0)
    outcomes = built.read("risk_outcomes").select("date", "z_score", "is_breach", name="portfolio")
    days, z_scores = [], []
    stored = StoredModels.load(built.read, panel.days[0], panel.days[-1])
    days_per_year = dict(built.read("trading_weeks").select("date", "days_per_year").iter_rows())
    for month in stored.by_month(panel, panel.days[:-1], days_per_year):
        books = random.standard_normal((N_RANDOM_BOOKS, 1, len(panel.symbols))) * month.is_fitted
        earned = np.vecdot(books, np.nan_to_num(panel.total_returns[month.rows + 1]))
        days += [panel.days[row + 1] for row in month.rows]
        z_scores += list((earned / month.models.variance(books) ** 0.5).T)
    randoms = pl.DataFrame({"date": pl.Series(days).gather(np.arange(len(days)).repeat(N_RANDOM_BOOKS))}).with_columns(
        z_score=np.ravel(z_scores),
        is_breach=np.ravel(z_scores) < -tail_multiples(settings.confidence)[0],
        name=pl.lit("random long-short"),
    )
    built.show(
        "next-day forecasts",
        pl.concat([outcomes, randoms]),
        bias=pl.col("z_score").std(),
        breach_rate=pl.col("is_breach").mean(),
    )


def grade_stat_arb(built: Built) -> None:
    def sharpe(column: str) -> pl.Expr:
        return pl.col(column).mean() / pl.col(column).std() * ANNUALISED

    rows = built.read("portfolio_returns", strategy="stat_arb").rename({"strategy": "name"})
    built.show("Sharpe ratio", rows, before_costs=sharpe("gross_return"), after_costs=sharpe("net_return"))


def build(data: Path, home: Path) -> None:
    home.mkdir(parents=True, exist_ok=True)
    (home / "eigenmart.toml").write_text(SETTINGS.format(data=data.resolve()), encoding="utf-8")
    run_night(home, None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--home", type=Path, help="keep the warehouse here, and reuse one that is there")
    arguments = parser.parse_args()
    # skfolio says so at every fit with more symbols than days, and then repairs the matrix itself.
    warnings.filterwarnings("ignore", "The covariance matrix is not positive definite")
    pl.Config(tbl_rows=-1, float_precision=4, tbl_formatting="ASCII_MARKDOWN", fmt_str_lengths=50)
    pl.Config(tbl_hide_column_data_types=True, tbl_hide_dataframe_shape=True, tbl_width_chars=120)

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, threadpool_limits(1):
        home = arguments.home or Path(scratch)
        if not current_release(home):
            build(arguments.data, home)
        with open_release(home) as connection:
            store = Store(connection, run_id=0)
            markets = {name: Built(store, name, Market(store, name).panel(0)) for name in PERIODS}
            for built in markets.values():
                compare_min_variance(built)
                grade_forecasts(built)
                grade_stat_arb(built)


if __name__ == "__main__":
    main()
