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
from itertools import chain, product
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks.risk_books import CLOSE_PAIRS, Facts, graded, read_facts, stored_months
from benchmarks.risk_peers import PEERS, WEIGHTED_PEERS
from eigenmart.flows.launch import run_night
from eigenmart.portfolios.backtest import walk_forward
from eigenmart.prices.panel import Panel
from eigenmart.tasks.market import Market
from eigenmart.warehouse.releases import current_release, open_release
from eigenmart.warehouse.store import Scope, Store

SETTINGS = """
[universes.us]
prices = ['{data}/us/prices.parquet', 'funds.parquet']
members = '{data}/us/sp500_membership.csv'
benchmark = "SPY"
portfolios.strategies = ["equal", "eigen", "min_variance", "stat_arb"]

[universes.csi300]
prices = '{data}/csi300/prices.parquet'
members = '{data}/csi300/membership.csv'
portfolios.strategies = ["equal", "eigen", "min_variance", "stat_arb"]
"""
SMALL_UNIVERSE = """
[universes.us{size}]
prices = '{data}/us/prices.parquet'
symbols = {symbols}
portfolios.strategies = ["equal", "min_variance"]
"""
SMALL_SIZES = (50, 150)
PERIODS = {
    "us": {
        "2010-2024": (date(2010, 1, 1), date.max),
        "2010-2017": (date(2010, 1, 1), date(2017, 12, 31)),
        "2018-2024": (date(2018, 1, 1), date.max),
    },
    "csi300": {"2016-2018": (date.min, date.max)},
    **{f"us{size}": {"2010-2024": (date(2010, 1, 1), date.max)} for size in SMALL_SIZES},
}
# Our window, and a shorter one in case the peers, which weigh all days alike, do better with it.
PEER_WINDOWS = (504, 252)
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


def compare_min_variance(built: Built, has_peers: bool) -> None:
    panel, ours = built.panel, built.read("portfolio_returns", strategy="min_variance")
    windows = dict(built.read("risk_models").select("date", "window_days").iter_rows())
    decided = built.read("portfolio_weights", strategy="min_variance", is_rebalance=True)
    samples = {}
    for (day,), rows in decided.filter(pl.col("date") >= date(2009, 12, 1)).group_by("date", maintain_order=True):
        samples[panel.row(day)] = np.searchsorted(panel.symbols, rows["symbol"]), windows[day]

    z_scores = built.read("risk_outcomes", portfolio="min_variance").select("date", "z_score")
    records = [ours.join(z_scores, on="date").with_columns(name=pl.lit("min_variance"))]
    for (peer, estimate), longest in product(PEERS.items(), PEER_WINDOWS if has_peers else ()):
        if peer in WEIGHTED_PEERS and longest < max(PEER_WINDOWS):
            continue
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


def grade_forecasts(built: Built, facts: Facts) -> None:
    """The strategies as the warehouse graded them, and the books of `risk_books.py`."""
    outcomes = built.read("risk_outcomes").select("date", "z_score", "is_breach", name="portfolio")
    months = stored_months(built.store, built.universe, built.panel, 2010)
    rows = pl.concat([outcomes, graded(built.panel, months, facts)])
    built.show("next-day forecasts", rows, bias=pl.col("z_score").std(), breach_rate=pl.col("is_breach").mean())


def grade_likelihood(built: Built) -> None:
    """QLIKE of equal weights. The day's return over its z-score is the volatility that was forecast."""
    outcomes = built.read("risk_outcomes", portfolio="equal").rename({"portfolio": "name"})
    volatility = (pl.col("total_return") - pl.col("uncovered_return")) / pl.col("z_score")
    built.show("QLIKE", outcomes, qlike=(2 * volatility.log() + pl.col("z_score") ** 2).fill_nan(None).mean())
    query = "select portfolio, breach_verdict, bunching_statistic from risk_report_card where universe = ? order by all"
    print(built.store.connection.sql(query, params=[built.universe]).pl())


def grade_horizons(built: Built) -> None:
    query = "select * exclude (universe) from risk_horizon_report_card where universe = ? order by all"
    print(f"\n{built.universe}: the whole record\n{built.store.connection.sql(query, params=[built.universe]).pl()}")


def grade_stat_arb(built: Built) -> None:
    def ratio(column: str) -> pl.Expr:
        return pl.col(column).mean() / pl.col(column).std() * ANNUALISED

    rows = built.read("portfolio_returns", strategy="stat_arb").rename({"strategy": "name"})
    built.show("Return over volatility", rows, before_costs=ratio("gross_return"), after_costs=ratio("net_return"))


def build(data: Path, home: Path) -> None:
    home.mkdir(parents=True, exist_ok=True)
    funds = pl.read_parquet(data / "us/funds_and_adrs.parquet").filter(pl.col("symbol").is_in(["RSP", "SPY", "XLE"]))
    funds.select("symbol", "date", close="adj_close").write_parquet(home / "funds.parquet")
    settings, paired = SETTINGS.format(data=data.resolve()), list(chain(*CLOSE_PAIRS))
    priced = set(pl.read_parquet(data / "us/prices.parquet", columns=["symbol"])["symbol"])
    others = sorted(priced & read_facts(data).sectors.keys() - set(paired))
    for size in SMALL_SIZES:
        symbols = paired + np.random.default_rng(size).choice(others, size - len(paired), replace=False).tolist()
        settings += SMALL_UNIVERSE.format(size=size, data=data.resolve(), symbols=symbols)
    (home / "eigenmart.toml").write_text(settings, encoding="utf-8")
    run_night(home, None)


def set_table_style(width: int) -> None:
    pl.Config(tbl_rows=-1, tbl_cols=-1, float_precision=4, tbl_formatting="ASCII_MARKDOWN", fmt_str_lengths=50)
    pl.Config(tbl_hide_column_data_types=True, tbl_hide_dataframe_shape=True, tbl_width_chars=width)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--no-peers", action="store_true", help="leave out the peers, which take most of the time")
    parser.add_argument("--home", type=Path, help="keep the warehouse here, and reuse one that is there")
    arguments = parser.parse_args()
    # skfolio says so at every fit with more symbols than days, and then repairs the matrix itself.
    warnings.filterwarnings("ignore", "The covariance matrix is not positive definite")
    set_table_style(width=120)

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, threadpool_limits(1):
        home = arguments.home or Path(scratch)
        if not current_release(home):
            build(arguments.data, home)
        with open_release(home) as connection:
            store = Store(connection, run_id=0)
            markets = {name: Built(store, name, Market(store, name).panel(0)) for name in PERIODS}
            for built in markets.values():
                grade_forecasts(built, read_facts(arguments.data))
            for built in (markets["us"], markets["csi300"]):
                grade_likelihood(built)
                grade_horizons(built)
                grade_stat_arb(built)
                compare_min_variance(built, not arguments.no_peers)


if __name__ == "__main__":
    main()
