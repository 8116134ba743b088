"""Spreads, alphas and caveats of signals whose truth is planted."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from homes import built_once

from eigenmart.report.summary import summarize
from eigenmart.report.writing import write_report

pytestmark = pytest.mark.slow

N_DAYS, SYMBOLS = 402, list("ABCDEFGHIJ")
RANDOM = np.random.default_rng(0)
DAYS = np.busday_offset(np.datetime64(date(2020, 1, 1)), np.arange(N_DAYS))
BETAS = np.linspace(0.5, 1.5, len(SYMBOLS))
RETURNS = RANDOM.normal(0.004, 0.01, (N_DAYS, 1)) * BETAS + RANDOM.normal(0, 0.002, (N_DAYS, len(SYMBOLS)))
# The return that a value of each day is judged by, from the next close to the one after.
LATER = RETURNS[2:]
IS_BEST = np.roll(RETURNS.max(axis=1, keepdims=True) == RETURNS, -2, axis=0)
IS_LIVE = (np.arange(N_DAYS) % 4 == 0)[:, None]
ATTRIBUTES = {
    "rare": IS_BEST * IS_LIVE * 1.0,
    "flat": np.ones(RETURNS.shape) * np.arange(N_DAYS)[:, None],
    "backwards": IS_BEST * -1.0,
    "exposed": np.ones(RETURNS.shape) * BETAS,
    "costly": np.roll(RETURNS, -2, axis=0) + RANDOM.normal(0, 0.02, RETURNS.shape),
}
COST = 0.001
SETTINGS = """
    [universes.u]
    prices = "prices.parquet"
    attributes = "attributes.parquet"
    signals = "signals.py"
    features = {windows = [5], horizons = [1]}
    portfolios = {strategies = [], cost_bps = 10}
"""
SIGNALS = f"""
import polars as pl
from eigenmart import signal

for name in {list(ATTRIBUTES)}:
    signal(lookback=0, name="is_" + name)(lambda: pl.col(name))

@signal(lookback=0)
def rare_or_null():
    return pl.when(pl.col("flat") % 4 == 0).then(pl.col("rare"))

@signal(lookback=0)
def one_or_null():
    return pl.when(pl.col("rare") > 0).then(1.0)

@signal(lookback=0)
def seldom():
    return pl.col("costly") * (pl.col("flat") % 50 == 0)

@signal(lookback=0)
def young():
    return pl.when(pl.col("flat") > 380).then(pl.col("costly"))
"""


@pytest.fixture(scope="module")
def home():
    def build(home):
        keys = {"symbol": np.tile(SYMBOLS, N_DAYS), "date": np.repeat(DAYS, len(SYMBOLS))}
        home.write("prices.parquet", pl.DataFrame(keys | {"close": 50 * np.cumprod(1 + RETURNS, axis=0).ravel()}))
        attributes = pl.DataFrame(keys | {name: values.ravel() for name, values in ATTRIBUTES.items()})
        home.write("attributes.parquet", attributes.rename({"date": "known"}))
        home.write("signals.py", SIGNALS).settings(SETTINGS).run()

    return built_once("verdicts", build)


def summary(home, name):
    return home.sql("from signal_summary where signal = ?", name).row(0, named=True)


def best_less_rest():
    best = LATER.max(axis=1)
    return best - (LATER.sum(axis=1) - best) / (len(SYMBOLS) - 1)


def test_a_signal_earns_nothing_on_its_flat_days_and_pays_to_close(home):
    rare, earned = summary(home, "is_rare"), best_less_rest()[::4]
    assert (rare["n_days"], rare["n_idle_days"]) == (100, 300)
    # Each of the 100 trades opens and closes a long and a short side.
    assert (rare["spread"], rare["net_spread"]) == pytest.approx(
        (earned.sum() * 252 / 400, (earned.sum() - 100 * 4 * COST) * 252 / 400)
    )
    beta, intercept = np.polyfit(LATER.mean(axis=1)[::4], earned, 1)
    assert (rare["beta"], rare["alpha"]) == pytest.approx((beta, intercept * 252 / 4))
    years = home.sql("select spread, n_days + n_idle_days as n from signal_years where signal = 'is_rare'")
    assert np.average(years["spread"], weights=years["n"]) == pytest.approx(rare["spread"])
    # With no values in place of equal ones, the record ends on the day of its last trade.
    assert summary(home, "rare_or_null")["spread"] == pytest.approx(earned.sum() * 252 / 397)


def test_a_signal_that_never_varies_is_told_so(home):
    assert summary(home, "is_flat")["verdict"] == "no variation"
    assert "the same for all members on every day, so there is nothing to rank: is_flat" in summarize(home.path)


def test_a_long_record_with_few_days_to_rank_is_sparse_and_not_short(home):
    verdicts = [summary(home, name)["verdict"] for name in ("one_or_null", "seldom", "young")]
    assert verdicts == ["too sparse", "too sparse", "too short"]
    assert "too sparse to judge: one_or_null, seldom." in " ".join(summarize(home.path).split())


def test_a_signal_is_traded_as_written_even_if_its_ic_is_negative(home):
    backwards = summary(home, "is_backwards")
    assert (backwards["verdict"], backwards["caveat"]) == ("negative", "loses money after costs")
    expected = -best_less_rest().mean() * 252 - 4 * COST * backwards["turnover"] * 252
    assert backwards["net_spread"] == pytest.approx(expected)


def test_a_spread_that_is_only_beta_is_called_that(home):
    exposed = summary(home, "is_exposed")
    beta, intercept = np.polyfit(LATER.mean(axis=1), LATER[:, -2:].mean(axis=1) - LATER[:, :2].mean(axis=1), 1)
    assert (exposed["beta"], exposed["alpha"]) == pytest.approx((beta, intercept * 252))
    assert exposed["beta"] == pytest.approx(BETAS[-2:].mean() - BETAS[:2].mean(), abs=0.03)
    assert (exposed["verdict"], exposed["caveat"]) == ("positive", "owes its spread to beta")


def test_a_positive_verdict_that_loses_money_says_so_wherever_it_is_shown(home):
    costly = summary(home, "is_costly")
    assert (costly["verdict"], costly["spread"] > 0 > costly["net_spread"]) == ("positive", True)
    kept = home.sql("select caveat from signals_to_keep where signal = 'is_costly'").item()
    assert costly["caveat"] == kept == "loses money after costs"
    (line,) = (line for line in summarize(home.path).splitlines() if "is_costly: IC" in line)
    assert line.endswith("but it loses money after costs")
    assert "loses money after costs" in write_report(home.path).read_text()
