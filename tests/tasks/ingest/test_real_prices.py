from datetime import date

import numpy as np
import polars as pl
import pytest


def load(desk, path):
    desk.configure(prices=str(path), symbol="X").night()
    return desk.read("prices")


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
def test_no_unit_or_split_error_reaches_the_returns(desk, real_data, name, n_caught):
    folder = real_data / "yahoo" / "repair"
    bars = load(desk, folder / f"{name}.csv").filter("is_observed")
    assert desk.read("data_issues", kind=["unit_change", "unapplied_split"]).height == n_caught
    fixed = pl.read_csv(folder / f"{name}-fixed.csv").select(
        date=pl.nth(0).str.head(10).str.to_date(), level="Adj Close"
    )
    both = bars.join(fixed, on="date").sort("date")
    np.testing.assert_allclose(both["return_index"], both["level"] / both["level"][0], rtol=1e-3)


@pytest.mark.parametrize("name", ["CALM-1d-no-bad-divs", "KAP-IL-1d-bad-div", "8TRA-DE-1d-missing-div-adjust"])
def test_dividends_are_taken_as_the_adjusted_close_has_them(desk, real_data, name):
    path = real_data / "yahoo" / "repair" / f"{name}.csv"
    bars = load(desk, path)
    adjusted = pl.read_csv(path).sort(pl.nth(0))["Adj Close"]
    assert bars["return_index"][-1] == pytest.approx(adjusted[-1] / adjusted[0])
    assert desk.read("data_issues").filter(pl.col("kind") != "suspended").is_empty()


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
    is_suspended = (pl.col("volume") == 0) & (pl.col("close").diff().over("symbol") == 0)
    expected = source.select(~is_suspended.fill_null(False)).to_series()
    assert desk.read("trading_days").height == 975
    assert (desk.read("prices")["is_observed"] == expected).all()
