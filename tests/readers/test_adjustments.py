"""Raw closes beside a column that adjusts them, and files of returns. The true returns are planted."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from eigenmart.errors import UserError
from eigenmart.prices.bars import source_returns
from eigenmart.readers import read_prices
from eigenmart.tasks.ingest.columns import by_symbol, to_bars

TRUE = np.array([0.01, -0.02, 0.005, 0.015, -0.01, 0.02, -0.005, 0.01, 0.012])
DAYS = np.busday_offset(date(2024, 1, 15), np.arange(10))
# What each day takes off the close: a dividend, a 2-for-1 split, another dividend, and a 1-for-10 split.
EVENT = np.array([1, 1, 1.02, 1, 2, 1, 1, 1.03, 1, 0.1])
FACTOR, INDEX = np.cumprod(EVENT), np.cumprod(np.append(50, 1 + TRUE))
CLOSE, RETURN = INDEX / FACTOR, np.append(np.nan, TRUE)
SPLITS = np.cumprod(np.where(np.abs(np.log(EVENT)) > 0.5, EVENT, 1))


def table(close=CLOSE, **columns):
    return pl.DataFrame({"symbol": "A", "date": DAYS, "close": close, **columns}).fill_nan(None)


def returns(folder, symbol="A", **settings):
    bars = read_prices(["."], folder, **settings).bars
    return source_returns(to_bars(by_symbol(bars.to_dict())[symbol]))[1:]


COLUMNS = {
    "previous close": {"pre_close": CLOSE / (1 + RETURN)},
    "factor": {"adj_factor": FACTOR * 7},
    "factor that divides": {"Adjustment Factor": 1 / FACTOR},
    "factor of one day": {"AdjustmentFactor": 1 / EVENT},
    "Compustat": {"ajexdi": SPLITS[-1] / SPLITS, "trfd": FACTOR / SPLITS},
    "divisor and dividends": {"cfacpr": 1 / SPLITS, "dividend": np.where(EVENT < 1.1, EVENT - 1, 0).clip(0) * CLOSE},
    "factor under an unknown name": {"px_adj_coef": FACTOR},
    "cumulative splits": {"Split Factor": SPLITS, "dividend": np.where(EVENT < 1.1, EVENT - 1, 0).clip(0) * CLOSE},
    "index under an unknown name": {"GrossTotRetIdx": INDEX},
    "fractions": {"Total Return": RETURN},
    "percent": {"涨跌幅": 100 * RETURN},
    "logarithms": {"ret": np.log1p(RETURN)},
    "index": {"Total Return": INDEX * 2},
    "named index": {"TOT_RETURN_INDEX_GROSS_DVDS": INDEX * 2},
    "all at once": {"preclose": CLOSE / (1 + RETURN), "pct_chg": 100 * RETURN, "adj_factor": FACTOR},
    "a raw return beside a factor": {"return": CLOSE / np.append(np.nan, CLOSE[:-1]) - 1, "factor": FACTOR},
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_each_kind_of_column_gives_the_total_return(tmp_path, kind):
    table(**COLUMNS[kind]).reverse().write_csv(tmp_path / "a.csv")
    assert returns(tmp_path) == pytest.approx(TRUE, abs=1e-12)


@pytest.mark.parametrize("kind", ["previous close", "factor", "percent"])
def test_daily_files_give_the_same_and_no_day_changes_an_earlier_one(tmp_path, kind):
    rows = table(**COLUMNS[kind])
    for n in range(len(rows)):
        rows[n].write_csv(tmp_path / f"part{n}.csv")
        assert returns(tmp_path) == pytest.approx(TRUE[:n], abs=1e-12)


@pytest.mark.parametrize("days_off", [-1, 1, 2])
@pytest.mark.parametrize("event", [1.1, 1.2, 2, 1 / 1.2, 0.1])
@pytest.mark.parametrize("kind", ["factor of one day", "factor", "divisor"])
def test_a_misdated_factor_removes_the_jump_that_it_is_for(tmp_path, kind, event, days_off):
    on_day, listed = (np.where(np.arange(10) == row, event, 1) for row in (6, 6 + days_off))
    columns = {"factor of one day": 1 / listed, "factor": listed.cumprod(), "divisor": 1 / listed.cumprod()}
    table(INDEX / on_day.cumprod(), **{"cfacpr" if kind == "divisor" else "factor": columns[kind]}).write_csv(
        tmp_path / "a.csv"
    )
    assert returns(tmp_path) == pytest.approx(TRUE, abs=1e-12)


@pytest.mark.parametrize(("event", "listed_on"), [(1.2, 5), (2, 5), (2, 7), (0.1, 4)])
def test_an_adjusted_close_that_steps_on_another_day_is_moved_too(tmp_path, event, listed_on):
    close = INDEX / np.where(np.arange(10) >= 6, event, 1)
    table(close, adj_close=close / np.where(np.arange(10) < listed_on, event, 1)).write_csv(tmp_path / "a.csv")
    assert returns(tmp_path) == pytest.approx(TRUE, abs=1e-12)


def test_a_rise_to_the_days_limit_may_hide_a_true_factor(tmp_path):
    factor = np.where(np.arange(10) >= 6, 1.15, 1)
    table(np.where(np.arange(10) >= 6, 110, 100) / factor, adj_factor=factor).write_csv(tmp_path / "a.csv")
    assert returns(tmp_path)[5] == pytest.approx(0.1)


def test_factors_that_are_given_only_on_their_days_may_be_each_events_own(tmp_path):
    events = np.where(np.abs(np.log(EVENT)) > 0.5, EVENT, np.nan)
    table(INDEX / SPLITS, factor=1 / events).write_csv(tmp_path / "a.csv")
    assert returns(tmp_path) == pytest.approx(TRUE, abs=1e-12)


@pytest.mark.parametrize(
    "column",
    [
        {"cfacpr": 1 / SPLITS},
        {"factor": np.where(np.arange(10) == 9, 1.2, 1)},
        {"ret": np.where(EVENT == 2, -0.5, RETURN)},
    ],
)
def test_an_adjustment_that_would_make_a_jump_is_not_used(tmp_path, column):
    table(INDEX, **column).write_csv(tmp_path / "a.csv")
    assert returns(tmp_path) == pytest.approx(TRUE, abs=1e-12)
    assert "not used where the close does not jump with it: A on" in read_prices(["."], tmp_path).remarks[-1]


def test_factors_may_come_from_a_file_that_lists_only_their_changes(tmp_path):
    table().write_csv(tmp_path / "daily.csv")
    table(adj_factor=FACTOR).drop("close").unique("adj_factor", keep="first").write_csv(tmp_path / "factors.csv")
    assert returns(tmp_path) == pytest.approx(TRUE, abs=1e-12)


def test_closes_that_hold_their_factor_already_are_not_adjusted_twice(tmp_path):
    table(INDEX, factor=FACTOR)[3:].write_csv(tmp_path / "a.csv")
    assert returns(tmp_path) == pytest.approx(TRUE[3:], abs=1e-12)


def test_qlibs_closes_show_that_they_hold_their_factor_before_any_split(tmp_path):
    factor = FACTOR[:4] * 0.0371
    adjusted = (CLOSE[:4].round(2) * factor).astype(np.float32)
    rows = pl.DataFrame({"symbol": "A", "date": DAYS[:4], "close": adjusted, "factor": factor.astype(np.float32)})
    rows.write_parquet(tmp_path / "a.parquet")
    assert returns(tmp_path) == pytest.approx(TRUE[:3], abs=2e-4)


def test_a_factor_can_be_turned_off(tmp_path):
    table(INDEX, factor=FACTOR).write_csv(tmp_path / "a.csv")
    assert read_prices(["."], tmp_path).remarks == ["In a.csv, the closes are adjusted by factor."]
    assert returns(tmp_path, columns={"factor": ""}) == pytest.approx(TRUE, abs=1e-12)


def test_tomorrows_return_is_not_taken_for_todays(tmp_path):
    table(INDEX, ret=np.append(TRUE, np.nan)).write_csv(tmp_path / "a.csv")
    assert returns(tmp_path) == pytest.approx(TRUE, abs=1e-12)
    assert "does not follow the closes, and is not used, for A." in read_prices(["."], tmp_path).remarks[-1]


def test_a_day_that_the_files_lack_keeps_its_return(tmp_path):
    rows = table(INDEX, prev_close=INDEX / (1 + RETURN))
    market = pl.concat(rows.with_columns(symbol=pl.lit(name)) for name in "ABC")
    market.filter(pl.col("date") != DAYS[2].item()).write_csv(tmp_path / "a.csv")
    assert returns(tmp_path)[1] == pytest.approx(0.98 * 1.005 - 1)


def test_crsp(save, tmp_path):
    save(
        "PERMNO,date,TICKER,PRC,VOL,RET,CFACPR\n1,20240115,A,30,9,C,3\n1,20240116,A,-30.6,0,0.020000,3\n"
        "1,20240117,A,10.2,9,0.000000,1\n1,20240118,A,10,9,-0.009804,1\n1,20240119,A,10.1,9,-99,1\n1,20240122,,,,B,1\n"
    )
    assert returns(tmp_path) == pytest.approx([0.02, 0, -0.009804, 0.01])


def test_datastreams_return_index_belongs_to_the_price_beside_it(tmp_path):
    pl.DataFrame({"Code": DAYS, "A(P)": CLOSE, "A(RI)": INDEX}).write_csv(tmp_path / "a.csv")
    assert returns(tmp_path, "A(P)") == pytest.approx(TRUE, abs=1e-12)
    assert read_prices(["."], tmp_path).bars["symbol"].n_unique() == 1


@pytest.mark.parametrize(
    ("frame", "unit"),
    [
        (pl.DataFrame({"": DAYS[1:], "A": 100 * TRUE, "B": -99.99}), "percent"),
        (pl.DataFrame({"date": DAYS[1:], "A": TRUE, "B": -TRUE}), "fraction"),
        (pl.DataFrame({"ticker": "A", "date": DAYS[1:], "value": TRUE}), "fraction"),
        (pl.DataFrame({"ticker": "A", "date": DAYS[1:], "ret": TRUE}), "fraction"),
        (pl.DataFrame({"date": DAYS[1:], "A": [f"{value:.2%}" for value in TRUE]}), "percent"),
    ],
)
def test_returns_are_refused_as_prices_and_read_with_the_setting(save, tmp_path, frame, unit):
    frame.write_csv(tmp_path / "a.csv")
    save("date,SPY\n2024-01-15,470.5\n2024-01-16,472.5\n", "benchmark.csv")
    with pytest.raises(UserError, match=r'a\.csv.* holds returns.*returns = "percent"'):
        read_prices(["."], tmp_path)
    bars = read_prices(["."], tmp_path, returns=unit).bars
    assert bars.filter(symbol="A")["close"].to_list() == pytest.approx(2 * INDEX[1:])
    assert bars.filter(symbol="SPY")["close"].to_list() == [470.5, 472.5]


def test_percent_read_as_fractions_is_refused(tmp_path):
    pl.DataFrame({"date": DAYS[1:], "A": 100 * TRUE}).write_csv(tmp_path / "a.csv")
    with pytest.raises(UserError, match=r'line 3: A loses 200% in a day\. Should it be returns = "percent"'):
        read_prices(["."], tmp_path, returns="fraction")


def test_negative_prices_are_not_returns(tmp_path):
    table(INDEX * np.array([1, 1, -1, -1, -1, 1, 1, 1, 1, 1])).write_csv(tmp_path / "a.csv")
    assert read_prices(["."], tmp_path).bars.height == 10


@pytest.mark.parametrize(
    ("closes", "expected"), [([20.5, 19.75], 0.25 / 20.5), ([19.51372, 19.75], 0.23628 / 19.51372)]
)
def test_two_equal_closes_from_yfinance_count_a_dividend_only_if_they_are_raw(tmp_path, closes, expected):
    columns = {"Date": DAYS[:2], "Close": closes, "Adj Close": closes, "Dividends": [0, 1], "Stock Splits": 0}
    pl.DataFrame(columns).write_csv(tmp_path / "A.csv")
    assert returns(tmp_path) == pytest.approx([expected])
