"""Long-only minimum variance with 3% a name, walked forward against skfolio; and one solve of 3,000 names."""

import time
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
from skfolio.moments import LedoitWolf
from skfolio.optimization import MeanRisk
from skfolio.prior import EmpiricalPrior
from threadpoolctl import threadpool_limits

from benchmarks.nights import US, run_night
from benchmarks.timing import best_of, compare
from eigenmart import walk_forward
from eigenmart.portfolios.optimiser import Decision, optimise
from eigenmart.prices.panel import Panel
from eigenmart.risk.fit import daily_models
from eigenmart.settings.strategies import CustomStrategy
from eigenmart.settings.universe import PortfolioSettings
from eigenmart.simulation import BENCHMARK, simulate_market
from eigenmart.tasks.mandates.aims import Aim
from eigenmart.tasks.mandates.days import MarketDay
from eigenmart.tasks.mandates.problems import Mandate
from eigenmart.tasks.market import Market
from eigenmart.warehouse.releases import open_release
from eigenmart.warehouse.store import Scope, Store

FIRST_DAY, WINDOW, MAX_POSITION = date(2010, 1, 1), 504, 0.03
STRATEGY = f"""
[portfolios.custom.defensive]
objective = "min_variance"
max_position = {MAX_POSITION}
"""
SHRUNK = STRATEGY.replace("defensive", "shrunk") + "shrink_betas = true\n"


def long_only(data: Path, scratch: Path) -> None:
    settings = US.format(prices=data / "us/prices.parquet", data=data) + STRATEGY
    for text in (settings, settings + SHRUNK):
        (scratch / "eigenmart.toml").write_text(text)
        run_night(scratch, date.today())
    with open_release(scratch) as connection:
        store = Store(connection, 0)
        panel, decided = Market(store, "us").panel(0), store.read("portfolio_weights", Scope("us"))
        records = store.read("portfolio_returns", Scope("us", FIRST_DAY)).partition_by("strategy", as_dict=True)
        seconds = dict(connection.sql("select step, seconds from run_steps where run_id = 1").fetchall())
    n_decided = decided.filter(strategy="defensive")["date"].n_unique()

    # The peer gets the members that have a window of returns, as the built-in min_variance does.
    members = decided.filter(pl.col("date") >= date(2009, 12, 1), strategy="min_variance", is_rebalance=True)
    targets, started = {}, time.perf_counter()
    for row, weights in panel.weights_by_row(members).items():
        window = panel.returns[row - WINDOW + 1 : row + 1, weights != 0]
        peer = MeanRisk(max_weights=MAX_POSITION, prior_estimator=EmpiricalPrior(covariance_estimator=LedoitWolf()))
        with threadpool_limits(1, user_api="blas"):
            peer.fit(np.where(np.isnan(window), np.nanmean(window, axis=0), window))
        targets[row] = np.bincount(np.flatnonzero(weights), peer.weights_, len(weights))
    theirs = (time.perf_counter() - started) / len(targets)
    records["skfolio",] = walk_forward(panel.total_returns, targets).to_frame().with_columns(date=pl.Series(panel.days))

    compare(
        "A long-only rebalance of the US members, walked and stored",
        "skfolio",
        seconds["strategies"] / n_decided,
        theirs,
    )
    compare(
        "The same, with the month's risk model",
        "The same",
        (seconds["strategies"] + seconds["risk_model"]) / n_decided,
        theirs,
    )
    for name in ("defensive", "shrunk", "skfolio"):
        own, returns = records[name,].filter(pl.col("date") >= FIRST_DAY), pl.col("gross_return")
        is_early = pl.col("date").dt.year() < 2018
        figures = own.select(
            volatility=returns.std() * 252**0.5,
            before_2018=returns.filter(is_early).std() * 252**0.5,
            later=returns.filter(~is_early).std() * 252**0.5,
            turnover=pl.col("turnover").mean() * 252,
        )
        print(name, {key: round(value, 4) for key, value in figures.row(0, named=True).items()}, flush=True)


def wide_solve(data: Path, scratch: Path) -> None:
    rows = simulate_market(n_sectors=10, per_sector=300, n_days=WINDOW).total_returns.filter(
        pl.col("symbol") != BENCHMARK
    )
    table = rows.pivot("symbol", index="date", sort_columns=True).fill_null(0)
    returns, symbols = table.drop("date").to_numpy(), table.columns[1:]
    always, nothing = np.ones(returns.shape, dtype=bool), np.zeros(len(symbols))
    flags = always, always, always, ~always, ~always
    panel = Panel(table["date"].to_list(), symbols, returns, returns, returns, *flags, 1.0 * always, nothing)
    models, sectors = daily_models(returns, WINDOW, always[0]), [symbol[:3] for symbol in symbols]
    market = MarketDay(panel, WINDOW - 1, models[0], models.shrinkages[0], 252, {}, sectors, sectors, nothing)
    strategy = CustomStrategy(objective="min_variance", max_position=0.01, max_sector=0.15, max_turnover=1)
    mandate, held = Mandate(strategy, PortfolioSettings(), ~always[0]), np.full(len(symbols), 1 / len(symbols))
    seconds, result = best_of(3, lambda: optimise(mandate.problem(market, Aim(), held, 1, always[0])))
    assert isinstance(result, Decision)
    print(
        f"{len(symbols):,} simulated names, all held, with limits on positions, sectors and turnover: {seconds:.2f} s"
    )
