"""A researcher's file, from its first night through edits and mistakes."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from homes import Home, assert_same_tables, built_once, copy_of
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import eigenmart
from eigenmart.simulation import simulate_attributes, simulate_market

pytestmark = pytest.mark.slow

MARKET = simulate_market(n_sectors=4, per_sector=6, n_days=420)
DAYS = MARKET.bars["date"].unique().sort().to_list()
ATTRIBUTES = simulate_attributes(MARKET)
LEVELS = (1 + MARKET.total_returns.to_pandas().pivot(index="date", columns="symbol", values="total_return")).cumprod()
# It knows the return from the next close to the one after.
TIPS = MARKET.total_returns.select("symbol", known="date", tip=pl.col("total_return").shift(-2).over("symbol"))
SETTINGS = """
    [universes.u]
    prices = "prices.parquet"
    members = "members.csv"
    sectors = "sectors.csv"
    attributes = "attributes.parquet"
    signals = "signals.py"
    features = {windows = [5], horizons = [1, 5]}
    coherence.windows = [20]
    portfolios = {strategies = ["cap_weighted"], cost_bps = 10}
"""
SIGNALS = """
import polars as pl
from eigenmart import signal

level = pl.col("level")

@signal(lookback=21)
def month():
    return level / level.shift(21) - 1

@signal(lookback=21)
def log_month():
    return -(1 + month()).log()

@signal(lookback=0, rank=True)
def tip():
    return pl.col("Tip")

@signal(lookback=5)
def tiny():
    return ((pl.col("high") - pl.col("low")) / level / pl.col("dollar_volume")).rolling_mean(5)

@signal(lookback=0, neutral=["sector", "size"])
def pure():
    return pl.col("month")
"""


def lay_out(home, signals=SIGNALS, bars=MARKET.bars):
    attributes = ATTRIBUTES.join(TIPS, on=["symbol", "known"], how="full", coalesce=True)
    home.write("prices.parquet", bars).write("members.csv", MARKET.members).write("sectors.csv", MARKET.sectors)
    return home.write("attributes.parquet", attributes).write("signals.py", signals).settings(SETTINGS)


@pytest.fixture(scope="module")
def first():
    return built_once("signals", lambda home: lay_out(home).run())


def wide(home, name):
    rows = home.sql("from signals where signal = ?", name).to_pandas()
    return rows.pivot(index="date", columns="symbol", values="value").reindex_like(LEVELS)


def changed(home):
    """The steps of the last run, and the signals that it has given other values or ICs."""
    run = home.sql("select max(run_id) from runs").item()
    steps = home.sql("select step from run_steps where run_id = ? and step <> 'ingest'", run)["step"]
    rows = "select signal from history.{} where $1 in (added_run, retired_run)"
    return set(steps), *(set(home.sql(rows.format(table), run)["signal"]) for table in ("signals", "signal_ic"))


def test_values_and_ics_equal_plain_pandas(first):
    expected = LEVELS / LEVELS.shift(21) - 1
    assert_allclose(wide(first, "month"), expected, atol=1e-9)
    members, later = expected.drop(columns="INDEX"), LEVELS.shift(-6) / LEVELS.shift(-1) - 1
    ics = first.sql("from signal_ic where signal = 'month' and horizon_days = 5 order by date")
    assert_allclose(ics["ic"], members.iloc[21:-6].corrwith(later.iloc[21:-6], axis=1, method="spearman"), atol=1e-9)
    assert (ics["signal_date"].to_list(), ics["date"].to_list()) == (DAYS[21:-6], DAYS[27:])


def test_the_planted_signal_is_found_and_lasts_one_day(first):
    summary = first.sql("from signal_summary where horizon_days = 1")
    assert dict(summary.filter(pl.col("verdict") != "within noise").select("signal", "verdict").rows()) == {
        "tip": "positive"
    }
    tip = summary.filter(signal="tip").row(0, named=True)
    assert (tip["mean_ic"], tip["n_tests"]) == (pytest.approx(1), (3 + 5) * 2)
    assert tip["net_spread"] == pytest.approx(tip["spread"] - 4 * 0.001 * tip["turnover"] * 252)
    assert tip["caveat"] is None
    decay = first.sql("select mean_ic from signal_decay where signal = 'tip' order by delay_days")["mean_ic"]
    assert_allclose(decay, [1, 0, 0, 0, 0], atol=0.05)
    quantiles = first.sql("from signal_quantile_summary where signal = 'tip' and horizon_days = 1 order by quantile")
    assert quantiles["excess_return"].is_sorted()
    years = first.sql("select year, n_days from signal_years where signal = 'tip' and horizon_days = 1 order by year")
    assert years.rows() == [(2021, 258), (2022, 160)]


def test_every_member_day_is_used_or_counted_as_left_out(first):
    n_member_days = len(MARKET.bars.filter(pl.col("symbol") != "INDEX", pl.col("date") <= DAYS[-7]))
    summary = first.sql("from signal_summary where horizon_days = 5")
    assert set(summary["n_rows"] + summary["n_left_out"]) == {n_member_days}
    reasons = first.sql("select reason, n_rows from signal_left_out where signal = 'month' and horizon_days = 5")
    assert dict(reasons.rows()) == {"no value": 24 * 21, "no close to trade at": 1, "no close at the end": 5}


def test_a_neutral_signal_has_no_exposure(first):
    sums = first.sql("""
        select theme, date, sum(value * exposure) as exposure
        from (select *, date_trunc('month', date) as month from signals where signal = 'pure')
        join (select * exclude (date), date_trunc('month', date) as month from theme_exposures) using (symbol, month)
        where (kind = 'sector' or theme = 'size') group by all
    """)
    assert (sums["theme"].n_unique(), sums["exposure"].abs().max()) == (5, pytest.approx(0, abs=1e-9))


def test_one_of_two_duplicates_is_kept_and_they_share_a_factor(first):
    kept = first.sql("from signals_to_keep order by rank")
    assert kept["signal"][0] == "tip"
    assert len({"month", "log_month"} & set(kept["signal"])) == 1
    pair = first.sql(
        "select correlation from signal_correlations where signal = 'month' and other_signal = 'log_month'"
    )
    assert pair.item() == pytest.approx(-1)
    best = first.sql(
        "select arg_max(factor, abs(loading)) from signal_factors where signal like '%month' group by signal"
    )
    assert best.n_unique() == 1


def test_market_caps_give_a_strategy_and_a_style(first):
    day, caps = DAYS[-1], ATTRIBUTES.filter(known=ATTRIBUTES["known"].max())
    since = LEVELS.iloc[-1] / LEVELS.loc[pd.Timestamp(caps["known"][0])]
    expected = caps["market_cap"].to_numpy() * since[caps["symbol"].to_list()].to_numpy()
    weights = first.sql("select weight from portfolio_weights where date = ? order by symbol", day)["weight"]
    assert_allclose(weights, expected / expected.sum())
    size = first.sql("select exposure from risk_by_theme where theme = 'size' and date = ?", day).item()
    assert size > 0.5


def test_the_training_set_holds_what_was_known_and_a_label_that_can_be_traded(first):
    with eigenmart.open(first.path) as warehouse:
        rows = warehouse.training_set("u", 5)
        long = warehouse.sql("from training_set where horizon_days = 5")
    names = [
        "momentum_5",
        "volatility_5",
        "zscore_5",
        "log_month",
        "month",
        "tiny",
        "tip",
        "analyst_score",
        "market_cap",
    ]
    assert rows.columns == ["symbol", "date", *names, "forward_return", "label_start", "label_end"]
    own = rows.filter(symbol="FIN1")
    assert (own["date"].to_list(), own["label_start"].to_list(), own["label_end"].to_list()) == (
        DAYS[:-6],
        DAYS[1:-5],
        DAYS[6:],
    )
    assert_allclose(own["forward_return"], (LEVELS.shift(-6) / LEVELS.shift(-1) - 1)["FIN1"][:-6], atol=1e-9)
    known = own.select("date").join_asof(ATTRIBUTES.filter(symbol="FIN1"), left_on="date", right_on="known")
    assert own["market_cap"].to_list() == known["market_cap"].to_list()
    assert "INDEX" not in rows["symbol"]
    pivoted = long.pivot("name", index=["symbol", "date", "forward_return", "label_start", "label_end"], values="value")
    assert_frame_equal(pivoted, rows, check_row_order=False, check_column_order=False)


def test_edits_and_mistakes_touch_only_their_own_signals(first, tmp_path):
    home = copy_of(first, tmp_path / "edited")
    lay_out(home, "# A remark.\n" + SIGNALS).run()
    assert changed(home) == ({"signals"}, set(), set())

    edited = SIGNALS.replace(".rolling_mean(5)", ".rolling_mean(4)").replace("shift(21)", "shift(20)")
    edited = (
        edited.replace("-(1 + month()).log()", "level.shift(-1) / level")
        + "\n@signal(lookback=0)\ndef odd():\n    return pl.col('close')"
    )
    edited += "\n@signal(lookback=0)\ndef reader():\n    return pl.col('log_month')"
    night = lay_out(home, edited).night()
    assert night.status == "partial"
    peeks, unknown, reader = sorted(night.error.splitlines())
    assert peeks.startswith("u: signals.py, line 11: the signal log_month is left out. It looks ahead: its value for ")
    assert "It reads close, which is no column. Did you mean level?" in unknown
    assert "It reads log_month, which is left out" in reader
    touched = {"tiny", "month", "pure", "log_month"}
    assert changed(home) == ({"signals", "signal_ic", "verdicts"}, touched, touched)
    assert "log_month" not in home.sql("select signal from signals union select signal from signal_summary")["signal"]
    # The three formulas that were replaced still count as tries.
    assert home.sql("select distinct n_tests from signal_summary").item() == (3 + 5 + 3) * 2


def test_corrected_inputs_and_dated_sectors_give_what_a_fresh_build_does(first, tmp_path):
    high = pl.col("high") * pl.when(symbol="FIN1", date=DAYS[300]).then(1.1).otherwise(1)
    home, fresh = copy_of(first, tmp_path / "edited"), Home(tmp_path / "fresh")
    lay_out(home, bars=MARKET.bars.with_columns(high)).run()
    assert changed(home)[:2] == ({"signals", "signal_ic", "verdicts"}, {"tiny"})

    dated = MARKET.sectors.with_columns(date=pl.when(symbol="FIN1").then(DAYS[100]).otherwise(date(2020, 1, 1)))
    for own in (home, fresh):
        lay_out(own, bars=MARKET.bars.with_columns(high)).write("sectors.csv", dated)
        attributes = pl.read_parquet(own.path / "attributes.parquet")
        own.write(
            "attributes.parquet",
            attributes.with_columns(pl.col("tip") * np.where(attributes["known"] == DAYS[350], -1, 1)),
        ).run()
    assert_same_tables(home.tables(), fresh.tables())
    with eigenmart.open(home.path) as warehouse:
        own = warehouse.training_set("u", 1).filter(symbol="FIN1")
    assert (own["sector"].null_count(), own["sector"][-1], own["pure"].count() > 100) == (100, "Financials", True)
