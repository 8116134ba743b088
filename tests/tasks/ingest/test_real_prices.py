import json
import re
from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest

from eigenmart.errors import UserError


def load(desk, path):
    desk.configure(prices=str(path), symbol="X").night()
    return desk.read("prices")


def download(desk, yahoo, path):
    """The same bars as a reply from Yahoo."""
    bars = (
        pl.read_csv(path, infer_schema_length=None).with_columns(day=pl.nth(0).str.head(10).str.to_date()).sort("day")
    )
    bars = bars.with_columns(stamp=pl.col("day").dt.epoch("s") + 12 * 3600)
    bars = bars.with_columns(pl.when(pl.col("Adj Close").is_finite()).then("Adj Close"))
    gains = bars.filter(pl.col("Capital Gains") > 0)["stamp", "Capital Gains"].rows() if "Capital Gains" in bars else []
    dividends, splits = (bars.filter(pl.col(name) > 0)["stamp", name].rows() for name in ("Dividends", "Stock Splits"))
    result = {
        "meta": {
            "currency": "EUR",
            "instrumentType": "MUTUALFUND" if gains else "EQUITY",
            "exchangeTimezoneName": "UTC",
        },
        "timestamp": bars["stamp"].to_list(),
        "indicators": {
            "quote": [{name.lower(): bars[name].to_list() for name in ("Open", "High", "Low", "Close", "Volume")}],
            "adjclose": [{"adjclose": bars["Adj Close"].to_list()}],
        },
        "events": {
            "dividends": {stamp: {"date": stamp, "amount": amount} for stamp, amount in dividends},
            "capitalGains": {stamp: {"date": stamp, "amount": amount} for stamp, amount in gains},
            "splits": {stamp: {"date": stamp, "numerator": ratio, "denominator": 1} for stamp, ratio in splits},
        },
    }
    yahoo.recorded["REPAIR"] = 200, json.dumps({"chart": {"error": None, "result": [result]}})
    yahoo.now = datetime(2026, 7, 1, tzinfo=UTC)
    desk.configure(prices="yahoo", symbols=["REPAIR"], start=date(2001, 1, 1)).night()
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


def largest_difference(bars, path):
    """Between our returns and the sample's, from one observed bar to the next."""
    levels = pl.read_csv(path, infer_schema_length=None)
    levels = levels.select(date=pl.nth(0).str.head(10).str.to_date(), level="Adj Close")
    both = bars.filter("is_observed").join(levels, on="date").sort("date")
    assert both.height >= 5
    return (both["total_return"] - both["level"].pct_change()).abs().max()


@pytest.mark.slow
@pytest.mark.parametrize("source", ["file", "yahoo"])
def test_every_sample_of_dividends_follows_its_repaired_twin(desk, yahoo, real_data, source):
    samples = [path for path in sorted(real_data.glob("yahoo/*/*.csv")) if re.search("div|cg-", path.name)]
    samples = [path for path in samples if "fixed" not in path.name]
    assert len(samples) == 21
    # TENT's dividends are all a hundredth of the truth. Without an adjusted close, 8TRA's is added to the close.
    bounds = {"TENT": 0.023, "SSNLF": 0.002} | ({"8TRA": 0.002} if source == "file" else {})
    for path in samples:
        name, own = path.name.split("-")[0], desk.twin(path.stem)
        bars = load(own, path) if source == "file" else download(own, yahoo, path)
        if "no-bad" in path.name:
            assert largest_difference(bars, path) < 1e-6, name
            assert own.read("data_issues", kind="bad_dividend").is_empty(), name
        else:
            assert largest_difference(bars, path.with_stem(f"{path.stem}-fixed")) < bounds.get(name, 1e-4), name


@pytest.mark.slow
def test_the_splits_of_raw_closes_are_taken_out_and_the_crashes_stay(desk, real_data):
    desk.configure(prices=str(real_data / "us" / "as_traded_2021_2024.parquet")).night()
    bars = desk.read("prices")
    events = pl.read_parquet(real_data / "us" / "dividends_splits.parquet")
    # The smaller ratios in that file are spin-offs.
    events = events.filter(pl.col("split") > 0, pl.col("split").log().abs() > 0.4).select(
        "symbol", "date", true="split"
    )
    splits = bars.join(events, on=["symbol", "date"])
    assert splits.height == 28
    np.testing.assert_allclose(1 + splits["total_return"], (1 + splits["source_return"]) * splits["true"])

    issues = desk.read("data_issues", kind=["unlisted_split", "possible_split"])
    others = {"DOYU", "SHOP", "SKLZ", "SYRS", "TTD"}  # these are splits too
    assert set(issues["symbol"]) - set(splits["symbol"]) == others
    falls = bars.filter(pl.col("symbol").is_in(["SIVB", "FRC", "GL"]), pl.col("source_return") < -0.4)
    assert falls.height == 6
    np.testing.assert_allclose(falls["total_return"], falls["source_return"])


@pytest.mark.parametrize(
    ("name", "cause"), [("ASAI-L-1h-bad-unit", "intraday"), ("AV-L-1wk-bad-stock-split", "weekly")]
)
def test_the_samples_that_are_not_daily_are_refused(desk, real_data, name, cause):
    with pytest.raises(UserError, match=cause):
        load(desk, real_data / "yahoo" / "repair" / f"{name}.csv")


def test_real_crashes_and_squeezes_stay_in(desk, real_data):
    moves = {("AIG", date(2008, 9, 15)): -0.608, ("GME", date(2021, 1, 27)): 1.348}
    moves["PCG", date(2019, 1, 14)] = -0.524
    moves["DOGE-USD", date(2021, 1, 28)] = 3.555
    files = [str(real_data / name / "prices.parquet") for name in ("us", "crypto")]
    desk.configure(prices=files, symbols=["AIG", "GME", "PCG"], benchmark="DOGE-USD").night()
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
