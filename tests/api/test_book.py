"""What-if on the demo, from Python and from the command line."""

import csv
import io
import json
import re
from datetime import date
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import eigenmart
from eigenmart.cli.commands import app

TODAY = "date = (select max(date) from trading_days)"


@pytest.fixture(scope="module")
def warehouse(demo_home):
    with eigenmart.open(demo_home.path) as opened:
        yield opened


@pytest.fixture(scope="module")
def book(warehouse):
    return warehouse.book()


def stored(warehouse, table, portfolio="holdings"):
    return warehouse.sql(f"from {table} where portfolio = ? and {TODAY}", [portfolio])


def risk(warehouse, *arguments):
    return CliRunner().invoke(app, ["risk", "--home", str(warehouse.home), *arguments], catch_exceptions=False).stdout


@pytest.mark.parametrize("name", ["holdings", "min_variance"])
def test_with_no_trade_it_says_what_the_night_stored(warehouse, name):
    book, forecast = warehouse.book(name), stored(warehouse, "risk_forecasts", name).row(0, named=True)
    assert book.figures() == pytest.approx({key: forecast[key] for key in book.figures()})
    tables = {"risk_by_theme": book.themes(), "risk_by_symbol": book.positions(), "stress_results": book.scenarios()}
    tables |= {"limit_usage": book.limits().drop("is_broken")} if name == "holdings" else {}
    for table, rows in tables.items():
        assert len(rows) > 1
        assert_frame_equal(rows, stored(warehouse, table, name).select(rows.columns), check_row_order=False)


@pytest.mark.parametrize(
    ("parts", "whole"),
    [
        ("sum(contribution) from risk_by_theme", "volatility from risk_forecasts"),
        ("sum(active_contribution) from risk_by_theme", "tracking_error from risk_forecasts"),
        ("sum(contribution) from attribution", "total_return from risk_outcomes"),
        ("sum(contribution) from attribution_by_symbol", "total_return from book_returns"),
        ("sum(active_contribution) from attribution", "total_return - benchmark_return from book_returns"),
    ],
)
def test_the_parts_add_up_on_every_day(warehouse, parts, whole):
    wholes = warehouse.sql(f"select portfolio, date, {whole}").drop_nulls()
    rows = wholes.join(warehouse.sql(f"select portfolio, date, {parts} group by all"), ["portfolio", "date"], "left")
    assert len(rows)
    np.testing.assert_allclose(rows[:, 3], rows[:, 2], atol=1e-12, rtol=0)


def test_a_trade_nets_against_the_book_in_any_unit(warehouse, book):
    close = warehouse.sql(f"select close from prices where symbol = 'TEC1' and {TODAY}").item()
    rest = dict(book.positions().filter(pl.col("symbol") != "TEC1").select("symbol", "weight").rows())
    for trade in ({"weights": {"TEC1": -0.22}}, {"values": {"tec1": -1.1e6}}, {"shares": {"TEC1": -1.1e6 / close}}):
        after = book.trade(**trade)
        assert "TEC1" not in after.positions()["symbol"]
        assert after.figures()["volatility"] == pytest.approx(warehouse.risk_model("demo").volatility(rest))
    flat = book.trade(weights=dict(book.positions().select("symbol", -pl.col("weight")).rows()))
    assert (flat.figures()["volatility"], flat.hedges().height) == (0, 0)


def test_a_hedge_leaves_the_volatility_that_it_promises(book):
    best = book.hedges().row(0, named=True)
    assert best["symbol"] == "INDEX"
    assert book.trade(shares={"INDEX": best["shares"]}).figures()["volatility"] == pytest.approx(best["volatility"])


def test_a_replay_equals_buying_and_holding(warehouse, book):
    returns = warehouse.returns("demo").to_pandas().set_index("date").loc["2022-01-04":"2022-06-30"]
    weights = book.positions().to_pandas().set_index("symbol")["weight"]
    expected = ((1 + returns[weights.index].fillna(0)).prod() - 1) @ weights
    assert book.replay("2022-01-03", date(2022, 6, 30))["total_return"] == pytest.approx(expected, abs=1e-12)
    night = stored(warehouse, "stress_results").filter(scenario="first_half_2022")
    assert night["total_return"].item() == pytest.approx(expected, abs=1e-12)
    first = warehouse.sql("select min(date) from stress_results where scenario = 'first_half_2022'").item()
    assert first == date(2022, 7, 1)


def test_a_periods_parts_add_up(warehouse):
    since, book = date(2024, 6, 3), warehouse.book("min_variance")
    growth = warehouse.sql(
        """
        select product(1 + gross_return), product(1 + total_return) from portfolio_returns join prices using (date)
        where strategy = 'min_variance' and symbol = 'INDEX' and date > ?
        """,
        [since],
    ).row(0)
    parts = book.attribution(since).select(pl.sum("contribution", "active_contribution")).row(0)
    assert parts == pytest.approx((growth[0] - 1, growth[0] - growth[1]), abs=1e-12)
    change = book.figures()["volatility"] - warehouse.book("min_variance", date=since).figures()["volatility"]
    assert book.risk_change(since)["change"].sum() == pytest.approx(change, abs=1e-12)
    # It does not trade between these days.
    causes = dict(warehouse.book("equal").risk_change("2024-08-01").rows())
    assert abs(causes["drift"]) > 1e-5
    assert causes["trades"] == pytest.approx(0, abs=1e-12)


def test_the_command_names_the_limit_that_a_trade_would_break(warehouse):
    lines = [
        " ".join(line.split()) for line in risk(warehouse, "--weight", "TEC1=2%", "--value", "TEC1=1e5").splitlines()
    ]
    assert "position TEC1 25.00% 22.00% 26.00% WOULD BREAK" in lines
    asked = ("--shock", "Energy=-10%", "--replay", "2022-01-03..2022-06-30", "--since", "2024-12-26", "--format")
    objects = json.loads(risk(warehouse, *asked, "json"))
    rows = list(csv.DictReader(io.StringIO(risk(warehouse, *asked, "csv"))))
    assert [float(row["value"]) if row["value"] else None for row in rows] == pytest.approx(
        [row["value"] for row in objects]
    )
    earned = sum(
        row["value"] for row in objects if (row["section"], row["measure"]) == ("return_by_symbol", "contribution")
    )
    assert earned == pytest.approx(stored(warehouse, "book_returns")["total_return"].item())


@pytest.mark.parametrize(("name", "read"), [("matrix.csv", pl.read_csv), ("matrix.parquet", pl.read_parquet)])
def test_the_covariance_matrix_as_a_file(warehouse, tmp_path, name, read):
    risk(warehouse, "--covariance", str(tmp_path / name))
    assert_frame_equal(read(tmp_path / name), warehouse.risk_model("demo").covariance())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--shares", "TEC11=5"], "no prices for TEC11. The nearest symbol is TEC1"),
        (["--shares", "TEC1=1,000"], "such as AAPL=100"),
        (["--weight", "TEC1=2"], "would be 200%"),
        (["--weight", "TEC1=nan"], "needs a number"),
        (["--shock", "Oil=-10%"], "none of the themes"),
        (["--replay", "2008-09-12..2008-11-20"], "between 2021-01-04 and"),
        (["--date", "last week"], "is no date"),
        (["--date", "2023-05-05"], "holdings has no positions on 2023-05-05"),
        (["equal", "--shares", "TEC1=5"], "size in money is unknown"),
        (["pension"], "There are: cap_weighted, defensive, eigen, equal, holdings"),
    ],
)
def test_a_mistake_is_named(warehouse, arguments, cause):
    with pytest.raises(eigenmart.UserError, match=cause):
        risk(warehouse, *arguments)


def test_the_documented_queries_agree_with_python(warehouse, book):
    docs = Path(__file__).parents[2] / "docs"
    trades, linked = (
        re.search(r"```sql\n(.*?)```", (docs / page).read_text(), re.DOTALL)[1] for page in ("risk.md", "risk-desk.md")
    )
    trades = trades.replace("'us'", "'demo'").replace("AAPL", "TEC1")
    after = book.trade(weights={"TEC1": -0.2, "FIN1": 0.1})
    assert warehouse.sql(trades.replace("MSFT", "FIN1")).item() == pytest.approx(
        after.figures()["volatility"], rel=1e-9
    )
    with pytest.raises(duckdb.Error, match="Not covered: MSFT"):
        warehouse.sql(trades)
    parts = warehouse.book("equal").attribution("2024-06-03").select("kind", "theme", "contribution")
    assert_frame_equal(warehouse.sql(linked), parts, check_row_order=False)
