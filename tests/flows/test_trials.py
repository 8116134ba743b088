"""A trial is counted when the user changes a signal's stored values, and at no other time."""

import tarfile
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from homes import Home, assert_same_tables, built_once, copy_of, random_walks

from eigenmart.user_code.signal_runner import SignalRunner
from eigenmart.warehouse.recovery import CHECKSUM, checksum

pytestmark = pytest.mark.slow

BARS = random_walks(list("ABCDEFGH"), 140)
DAYS = BARS["date"].unique().sort().to_list()
SETTINGS = """
    [universes.u]
    prices = "prices.parquet"
    attributes = "scores.parquet"
    signals = "signals.py"
    features = {windows = [5], horizons = [1]}
    portfolios.strategies = []
"""
SIGNALS = """
import polars as pl
from eigenmart import signal

level = pl.col("level")

@signal(lookback=5, rank=True)
def week():
    return level / level.shift(5) * pl.col("symbol").is_in(["A", "B", "C", "D", "E"])

@signal(lookback=0)
def model():
    return pl.col("score") * level

@signal(lookback=30)
def smooth():
    return pl.col("returns").ewm_mean(span=4)
"""
HELPED = """
import helper_tools

@signal(lookback=0)
def helped():
    return pl.col("returns").map_batches(helper_tools.capped, pl.Float64)
"""


def scores(seed):
    return BARS.select("symbol", known="date", score=np.random.default_rng(seed).normal(size=len(BARS)))


def corrected(day):
    return BARS.with_columns(pl.col("close") * pl.when(symbol="A", date=DAYS[day]).then(1.02).otherwise(1))


def lay_out(home, signals=SIGNALS, bars=BARS, seed=0):
    home.write("prices.parquet", bars).write("scores.parquet", scores(seed))
    return home.write("signals.py", signals).settings(SETTINGS)


@pytest.fixture
def home(tmp_path):
    return copy_of(built_once("trials", lambda home: lay_out(home).run(DAYS[130])), tmp_path / "home")


def trials(home, day=130):
    """Runs a night, and returns the name of each trial."""
    home.run(DAYS[day])
    return home.sql("select signal from signal_trials order by signal")["signal"].to_list()


FIRST = ["model", "smooth", "week"]


def test_new_days_corrections_and_late_scores_are_no_tries(home, tmp_path):
    lay_out(home, SIGNALS.replace('["A", "B", "C", "D", "E"]', '{"E", "D", "C", "B", "A"}'), corrected(100))
    assert trials(home.write("scores.parquet", scores(0).filter(pl.col("known") <= DAYS[130])), 134) == FIRST
    assert "signals" not in home.sql("select causes from run_universes order by run_id")["causes"][-1]

    # One score is restated, and the price of the first day, which moves every later level of that symbol.
    restated = scores(0).with_columns(pl.col("score") + pl.when(symbol="B", known=DAYS[50]).then(1).otherwise(0))
    fresh = Home(tmp_path / "fresh")
    for own in (home, fresh):
        assert trials(lay_out(own, bars=corrected(0)).write("scores.parquet", restated), 139) == FIRST
    assert_same_tables(home.tables(), fresh.tables())


def test_another_version_of_polars_is_no_try(home, monkeypatch):
    trials(home, 135)
    read = SignalRunner.read
    monkeypatch.setattr(SignalRunner, "read", lambda *given: [replace(e, digest=e.digest[::-1]) for e in read(*given)])
    assert trials(lay_out(home, bars=corrected(100)), 137) == FIRST


def test_each_file_of_scores_is_a_try_and_going_back_to_one_is_not(home):
    assert trials(lay_out(home, seed=1)).count("model") == 2
    assert trials(lay_out(home, seed=2, bars=corrected(1)), 131).count("model") == 3
    assert trials(lay_out(home, seed=0), 132) == ["model", "model", *FIRST]
    assert home.sql("select distinct n_tests from signal_summary").item() == 3 + 5


def test_an_earlier_corrected_close_does_not_hide_other_scores_for_half_of_the_history(home):
    retrained = pl.concat([scores(0).filter(pl.col("known") < DAYS[65]), scores(1).filter(pl.col("known") >= DAYS[65])])
    assert trials(lay_out(home, bars=corrected(50)).write("scores.parquet", retrained)) == ["model", *FIRST]
    assert trials(home, 131) == ["model", *FIRST]


def test_an_edit_is_a_try_only_if_it_gives_values_that_were_never_tried(home):
    reworded = SIGNALS.replace('pl.col("score") * level', 'level * pl.col("score")').replace("def week", "def renamed")
    edited = reworded.replace("span=4", "span=3")
    assert trials(lay_out(home, edited, corrected(100)), 131) == ["model", "smooth", "smooth", "week"]
    assert trials(lay_out(home, "def ("), 132) == ["model", "smooth", "smooth", "week"]
    assert trials(lay_out(home, bars=corrected(20)), 133) == ["model", "smooth", "smooth", "week"]


@pytest.mark.parametrize("folder", ["library", "site-packages"])
def test_an_edit_of_a_helper_elsewhere_recomputes_all_of_history(home, tmp_path, monkeypatch, folder):
    """The edit of the user's module changes only early days. An installed one is found by its recent values."""
    (library := tmp_path / folder).mkdir()
    monkeypatch.syspath_prepend(library)
    returns = home.sql("select date, total_return from prices where total_return is not null order by symbol, date")
    recent_high = returns.filter(pl.col("date") > DAYS[100])["total_return"].max()
    cap = recent_high if folder == "library" else 0
    assert cap < returns["total_return"].max()
    for limit, n_tries in ((1, 1), (cap, 2), (cap, 2)):
        (library / "helper_tools.py").write_text(f"def capped(values):\n    return values.clip(-1, {limit})\n")
        assert trials(lay_out(home, SIGNALS + HELPED)).count("helped") == n_tries
    stored = home.sql("select value from signals where signal = 'helped' order by symbol, date")["value"]
    np.testing.assert_allclose(stored, returns["total_return"].clip(-1, cap))


def test_an_upgrade_keeps_the_trials_that_were_counted_and_adds_none(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "data/format_2_home.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    release = tmp_path / "releases/3/warehouse.duckdb"
    release.chmod(0o644)
    # These are the rows of a signal that was edited once. No formula has those digests under today's polars.
    with duckdb.connect(release) as connection:
        connection.execute("""
            insert into history.signal_trials values ('u', 'first', 'mine', 1, null), ('u', 'second', 'mine', 2, null);
            insert into history.signal_definitions (universe, signal, lookback_days, digest, added_run)
            values ('u', 'mine', 0, 'second', 2);
            insert into history.signal_summary (universe, signal, horizon_days, verdict, mean_ic, net_spread, added_run)
            values ('u', 'mine', 1, 'positive', 0.1, -0.1, 2), ('u', 'mine', 5, 'negative', -0.1, 0.1, 2);
            insert into run_steps (run_id, universe, step, settings, code_digest)
            values (3, 'u', 'signals', '{}', 'old')
        """)
    release.with_name(CHECKSUM).unlink()
    release.with_name(CHECKSUM).write_text(checksum(release))
    home, settings = Home(tmp_path), (tmp_path / "eigenmart.toml").read_text()
    home.write("eigenmart.toml", settings.replace("[universes.u]\n", '[universes.u]\nsignals = "signals.py"\n'))

    text = SIGNALS.partition("@signal")[0] + "@signal(lookback=0)\ndef mine():\n    return "
    for day, formula, n_trials in ((5, "level", 2), (8, "level", 2), (9, "-level", 3)):
        home.write("signals.py", text + formula).run(f"2021-02-{day:02}")
        digests = home.sql("select digest from signal_trials")["digest"]
        assert (len(digests), {"first", "second"} <= set(digests)) == (n_trials, True)
    past = home.sql("select net_spread, caveat from signal_summary_at(3) where signal = 'mine' order by horizon_days")
    assert past.rows() == [(-0.1, "loses money after costs"), (0.1, "was traded in reverse, with hindsight")]
