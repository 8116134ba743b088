import json
from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest

from warehouse.errors import UserError


def load(desk, path):
    desk.configure(prices=str(path), symbol="X").night()
    return desk.read("prices")


def download(desk, yahoo, path):
    """The same bars as a reply from Yahoo."""
    bars = (
        pl.read_csv(path, infer_schema_length=None).with_columns(day=pl.nth(0).str.head(10).str.to_date()).sort("day")
    )
    bars = bars.with_columns(stamp=pl.col("day").dt.epoch("s") + 12 * 3600)
    dividends, splits = (bars.filter(pl.col(name) > 0)["stamp", name].rows() for name in ("Dividends", "Stock Splits"))
    result = {
        "meta": {"currency": "EUR", "instrumentType": "EQUITY", "exchangeTimezoneName": "UTC"},
        "timestamp": bars["stamp"].to_list(),
        "indicators": {
            "quote": [{name.lower(): bars[name].to_list() for name in ("Open", "High", "Low", "Close", "Volume")}],
            "adjclose": [{"adjclose": bars["Adj Close"].to_list()}],
        },
        "events": {
            "dividends": {stamp: {"date": stamp, "amount": amount} for stamp, amount in dividends},
            "splits": {stamp: {"date": stamp, "numerator": ratio, "denominator": 1} for stamp, ratio in splits},
        },
    }
    yahoo.recorded["REPAIR"] = 200, json.dumps({"chart": {"error": None, "result": [result]}})
    yahoo.now = datetime(2025, 1, 1, tzinfo=UTC)
    desk.configure(prices="yahoo", symbols=["REPAIR"]).night()
    return desk.read("prices")


def assert_follows(bars, path, tolerance):
    levels = pl.read_csv(path).select(date=pl.nth(0).str.head(10).str.to_date(), level="Adj Close")
    both = bars.filter("is_observed").join(levels, on="date").sort("date")
    np.testing.assert_allclose(both["return_index"], both["level"] / both["level"][0], rtol=tolerance)


@pytest.mark.parametrize("source", ["file", "yahoo"])
@pytest.mark.parametrize(
    ("name", "n_caught"),
    [
        ("4063-T-1d-bad-stock-split", 1),
        ("ALPHA-PA-1d-bad-stock-split", 2),
        ("CNE-L-1d-bad-stock-split", 2),
        ("DEX-AX-1d-bad-stock-split", 1),
        ("LA-V-1d-bad-stock-split", 2),
        ("MOB-ST-1d-bad-stock-split", 2),
        ("SPM-MI-1d-bad-stock-split", 1),
        ("AET-L-1d-100x-error", 2),
        ("SSW-JO-1d-100x-error", 1),
    ],
)
def test_no_unit_or_split_error_reaches_the_returns(desk, yahoo, real_data, name, n_caught, source):
    path = real_data / "yahoo" / "repair" / f"{name}.csv"
    bars = load(desk, path) if source == "file" else download(desk, yahoo, path)
    assert desk.read("data_issues", kind=["unit_change", "unapplied_split"]).height == n_caught
    assert_follows(bars, path.with_stem(f"{name}-fixed"), 1e-3)


@pytest.mark.parametrize(
    ("name", "yahoo_follows"),
    [("CALM-1d-no-bad-divs", ""), ("KAP-IL-1d-bad-div", ""), ("8TRA-DE-1d-missing-div-adjust", "-fixed")],
)
def test_only_a_dividend_that_yahoo_left_unadjusted_is_mended(desk, yahoo, real_data, name, yahoo_follows):
    path = real_data / "yahoo" / "repair" / f"{name}.csv"
    assert_follows(download(desk.twin(), yahoo, path), path.with_stem(name + yahoo_follows), 1e-6)
    assert_follows(load(desk, path), path, 1e-6)
    assert desk.read("data_issues").filter(pl.col("kind") != "suspended").is_empty()


@pytest.mark.parametrize(
    ("name", "cause"), [("ASAI-L-1h-bad-unit", "intraday"), ("AV-L-1wk-bad-stock-split", "weekly")]
)
def test_the_samples_that_are_not_daily_are_refused(desk, real_data, name, cause):
    with pytest.raises(UserError, match=cause):
        load(desk, real_data / "yahoo" / "repair" / f"{name}.csv")


def test_real_crashes_and_squeezes_stay_in(desk, real_data):
    moves = {("AIG", date(2008, 9, 15)): -0.608, ("GME", date(2021, 1, 27)): 1.348}
    moves["DOGE-USD", date(2021, 1, 28)] = 3.555
    files = [str(real_data / name / "prices.parquet") for name in ("us", "crypto")]
    desk.configure(prices=files, symbols=["AIG", "GME", "AAPL"], benchmark="DOGE-USD").night()
    for (symbol, day), move in moves.items():
        bar = desk.read("prices", symbol=symbol, date=day)
        assert bar["total_return"].item() == pytest.approx(move, abs=0.005)
        assert not bar["spans_gap"].item()
        assert desk.read("data_issues", "kind", "is_excluded", symbol=symbol, date=day).rows() == [
            ("large_move", False)
        ]


def test_csi_suspensions_are_missing_returns_on_trading_days(desk, real_data):
    folder = real_data / "csi300"
    desk.configure(prices=str(folder / "prices.parquet"), members=str(folder / "membership.csv")).night()
    source = pl.read_parquet(folder / "prices.parquet")
    # A dividend during a suspension moves the adjusted close in its last 32-bit digit.
    move = pl.col("close").cast(pl.Float64).pct_change().over("symbol")
    is_suspended = (pl.col("volume") == 0) & (move.abs() < 2e-7)
    expected = source.select(~is_suspended.fill_null(False)).to_series()
    assert desk.read("trading_days").height == 975
    assert (desk.read("prices")["is_observed"] == expected).all()
