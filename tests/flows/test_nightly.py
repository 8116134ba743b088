import subprocess
import sys
from datetime import date

import numpy as np
import polars as pl
import pytest
from homes import Home, assert_same_tables, random_walks
from planted import planted_groups
from small import BARS, NIGHTS, SETTINGS, corrected, prepare

from eigenmart.errors import UserError
from eigenmart.report.summary import summarize

pytestmark = pytest.mark.slow


def test_a_second_run_with_nothing_new_adds_no_rows(built):
    built.run(NIGHTS[-1])
    assert built.sql("select step, rows_added, rows_retired from run_steps where run_id = 4").rows() == [
        ("ingest", 0, 0)
    ]
    assert_same_tables(built.tables(3), built.tables(), tolerance=0)
    assert "nothing new" in summarize(built.path)


def test_a_corrected_price_makes_a_new_version_and_keeps_the_old(home, tmp_path):
    prepare(home).run()
    first = home.tables()
    bars = corrected("B", date(2020, 12, 15), 1.02)
    prepare(home, bars).run()

    assert_same_tables(home.tables(1), first, tolerance=0)
    rewritten = home.sql("select list(distinct symbol), min(date) from history.features where added_run = 2")
    assert rewritten.row(0) == (["B"], date(2020, 12, 15))
    fresh = prepare(Home(tmp_path / "fresh"), bars)
    fresh.run()
    assert_same_tables(home.tables(), fresh.tables())


def test_changed_settings_leave_nothing_of_the_old_ones(home, tmp_path):
    before = 'indicator_studies = ["A"]\n[portfolios]\nrebalance = "weekly"\n[universes.gone]\nprices = "prices.csv"'
    after = """symbols = ["A", "B", "C", "D"]
        [features]
        windows = [10]
        [coherence]
        basis = "prices"
        [portfolios]
        strategies = ["equal"]
    """
    prepare(home, more=before).run()
    prepare(home, more=after).run()
    fresh = prepare(Home(tmp_path / "fresh"), more=after)
    fresh.run()
    assert_same_tables(home.tables(), fresh.tables())
    assert home.sql("select count(*) from prices_at(1) where universe = 'gone'").item() == len(BARS)


def test_shuffling_symbols_and_rescaling_prices_changes_no_result(tmp_path):
    random = np.random.default_rng(0)
    names = [f"S{i:02}" for i in range(16)]
    closes = np.round(20 * np.cumprod(1 + planted_groups(4, 4, 300)[0], axis=0), 2)  # cents make ties
    bars = random_walks(names, 300).with_columns(close=closes.T.ravel())
    renamed = dict(zip(names, random.permutation(names).tolist(), strict=True))
    scales = dict(zip(names, 10 ** random.uniform(-2, 3, 16), strict=True))
    mixed = bars.with_columns(
        pl.col("symbol").replace(renamed), close=pl.col("close") * pl.col("symbol").replace_strict(scales)
    )
    one = prepare(Home(tmp_path / "one"), bars)
    other = prepare(Home(tmp_path / "other"), mixed.sample(fraction=1, shuffle=True, seed=0))
    one.run()
    other.run()

    def comparable(tables, rename):
        # Price levels are the input, and these columns spell out names or positions.
        skipped = {"prices", "price_scales", "cluster_merges"}
        dropped = ["label", "name", "leading_variables", "leaf_node", "leaf_order"]
        named = pl.col("^(symbol|variable|other_variable|neighbour|trade)$").replace(rename)
        frames = {name: rows.drop(dropped, strict=False).with_columns(named) for name, rows in tables.items()}
        return {name: rows.sort(pl.exclude(pl.Float64)) for name, rows in frames.items() if name not in skipped}

    assert_same_tables(comparable(one.tables(), renamed), comparable(other.tables(), {}), tolerance=1e-6)


def test_one_symbol_gets_features_and_studies_and_the_rest_say_why_not(home):
    prepare(home, random_walks(["A"], 300), 'indicator_studies = ["A"]').run()
    assert home.sql("select count(momentum) from features where window_days = 252").item() == 300 - 252
    assert home.sql("select distinct study from clusters order by 1")["study"].to_list() == ["A:cmma+slope", "A:ma+atr"]
    notes = dict(home.sql("select step, note from run_steps").rows())
    for step in ("factors", "clusters", "portfolios"):
        assert "needs 3 members" in notes[step]
    assert "a basket needs 3 symbols" in notes["coherence"]
    assert "needs 3 members" in summarize(home.path)


def test_three_symbols_run_through_and_are_marked_as_survivors(home):
    prepare(home, random_walks(["A", "B", "C"], 300)).run()
    for table in ("factor_loadings", "clusters", "coherence", "portfolio_weights", "portfolio_returns"):
        assert home.sql(f"select max(date) from {table}").item() == date(2021, 2, 23)
    assert home.sql("select bool_and(uses_survivors) from portfolio_returns").item()
    assert "today's survivors" in summarize(home.path)


@pytest.mark.parametrize("n_days", [1, 30])
def test_a_short_history_says_how_many_days_it_needs(home, n_days):
    prepare(home, random_walks(["A", "B", "C"], n_days)).run()
    assert f"it needs 252 days of returns, and has {n_days - 1}" in summarize(home.path)


def test_a_rebalance_night_lists_the_trades(home):
    prepare(home).run("2021-01-01")
    closes = BARS.pivot("symbol", index="date", values="close")
    bought, now = (closes.filter(date=day).drop("date").to_numpy()[0] for day in (date(2020, 7, 2), date(2021, 1, 1)))
    expected = 0.2 - (now / bought) / (now / bought).sum()
    trades = home.sql("from portfolio_trades where strategy = 'equal' and date = '2021-01-01' order by symbol")
    assert trades["trade_weight"].to_list() == pytest.approx(expected)
    assert f"REBALANCE equal at the next close: 5 trades, {np.abs(expected).sum():.0%} of" in summarize(home.path)


def test_a_ruined_strategy_stays_at_zero_on_later_nights(home):
    more = '[portfolios]\nstrategies = ["fully_invested"]\nvariance_share = 0.99\nrebalance = "monthly"'
    prepare(home, more=more).run("2021-01-19")
    query = "select symbol from portfolio_positions where date = '2021-01-19' and weight < 0 order by weight"
    shorted = home.sql(query)["symbol"][0]
    is_squeezed = (pl.col("date") >= date(2021, 1, 20)) & (pl.col("symbol") == shorted)
    squeezed = BARS.with_columns(
        pl.col("close") * pl.when(is_squeezed).then(47).otherwise(1),
        pl.col("volume") * pl.when(is_squeezed).then(500).otherwise(1),
    )
    prepare(home, squeezed, more).run("2021-02-10")
    home.run()
    record = home.sql(
        "select nav, net_return, is_ruined from portfolio_returns where date >= '2021-01-20' order by date"
    )
    assert record.rows() == [(0, -1, True)] + [(0, 0, True)] * (len(record) - 1)
    assert home.sql("select total_return, is_ruined from performance where period = 'all'").row(0) == (-1, True)
    assert home.sql("select max(date) from portfolio_trades").item() == date(2021, 1, 1)


def test_bad_input_names_its_cause_and_leaves_the_release_alone(built):
    release = (built.path / "warehouse.duckdb").resolve()
    conflicting = pl.concat([BARS, BARS.head(1).with_columns(close=7.0)])
    cases = [
        (BARS, '[universes.u]\nprices = "absent.csv"', None, "absent.csv"),
        (BARS, SETTINGS + "benchmrak = 'A'", None, "Did you mean benchmark"),
        (BARS.with_columns(close=None), SETTINGS, None, "price"),
        (BARS.with_columns(close=-1.0), SETTINGS, None, "price"),
        (conflicting, SETTINGS, None, "(?s)A.*2020-01-01"),
        (BARS, SETTINGS, "2020-06-01", "before 2021-02-12, the last stored day"),
    ]
    for bars, settings, as_of, cause in cases:
        with pytest.raises(UserError, match=cause):
            built.write("prices.csv", bars).settings(settings).run(as_of)
        assert (built.path / "warehouse.duckdb").resolve() == release


def test_a_run_publishes_while_another_process_reads(home):
    prepare(home).run("2021-02-01")
    code = (
        "import duckdb, sys; held = duckdb.connect(sys.argv[1], read_only=True); print('open', flush=True); input(); "
        "print(held.sql('select max(date) from prices').fetchall()[0][0])"
    )
    command = [sys.executable, "-c", code, home.path / "warehouse.duckdb"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as reader:
        assert reader.stdout.readline() == "open\n"
        home.run()
        assert home.sql("select max(date) from prices").item() == date(2021, 2, 23)
        assert reader.communicate("\n")[0] == "2021-02-01\n"
