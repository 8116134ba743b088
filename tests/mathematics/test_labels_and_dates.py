"""A frame's labels and dates are matched and kept, or else refused."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from planted import planted_groups

import eigenmart

DAYS = pd.bdate_range("2024-01-04", periods=5)  # Thursday to Wednesday
RETURNS = pd.DataFrame({"A": [0, 0, 0, 0.1, 0], "B": [0, 0, 0, -0.2, 0], "C": [0, 0, 0.5, 0, 0]}, DAYS, dtype=float)
WEIGHTS = {"B": 0.25, "A": 0.75}


def forms(frame):
    return {
        "pandas": frame,
        "pandas in Tokyo": frame.tz_localize("Asia/Tokyo"),
        "pandas with a column": frame.reset_index(names="day"),
        "pandas with dates": frame.set_axis(frame.index.date),
        "pandas with periods": frame.to_period("D"),
        "pandas with text": frame.set_axis(frame.index.astype(str)),
        "polars": pl.from_pandas(frame.reset_index(names="date")).cast({"date": pl.Date}),
        "polars with times": pl.from_pandas(frame.shift(freq="16h").reset_index(names="time")),
    }


def assert_traded_on_monday(backtest):
    assert backtest.to_frame()["date"].to_list() == list(DAYS.date)
    assert backtest.weight_frame().row(2) == (date(2024, 1, 8), 0.75, 0.25, 0)
    assert_allclose(backtest.nav, [1, 1, 1, 1.025, 1.025])


@pytest.mark.parametrize("form", forms(RETURNS))
@pytest.mark.parametrize(
    "friday",
    [1, np.int64(1), date(2024, 1, 5), datetime(2024, 1, 5, 16), DAYS[1], DAYS.values[1], "2024-01-05", "2024-01-07"],
    ids=repr,
)
def test_a_target_trades_at_the_first_close_after_its_date(form, friday):
    assert_traded_on_monday(eigenmart.walk_forward(forms(RETURNS)[form], {friday: WEIGHTS}, cost=0))


@pytest.mark.parametrize(
    "targets",
    [
        {1: pd.Series(WEIGHTS)},
        {1: WEIGHTS | {"SOLD": 0}},
        {1: pl.DataFrame({"symbol": ["B", "A"], "weight": [0.25, 0.75]})},
        {1: [0.75, 0.25, 0]},
        pd.Series({1: WEIGHTS}),
        {1: pd.Series([0.75, 0.25, 0])},
        {1: pl.Series([0.75, 0.25, 0])},
        pd.DataFrame(WEIGHTS, DAYS[1:2]),
        pl.DataFrame({"date": date(2024, 1, 5)} | WEIGHTS),
    ],
)
def test_weights_are_matched_by_label_where_they_have_one(targets):
    assert_traded_on_monday(eigenmart.walk_forward(RETURNS, targets, cost=0))


def test_the_opening_book_is_matched_too():
    backtest = eigenmart.walk_forward(RETURNS, {}, start="2024-01-08", weights=pd.Series(WEIGHTS))
    assert backtest.nav[-1] == pytest.approx(1.025)


@pytest.mark.parametrize(
    ("returns", "targets", "cost", "message"),
    [
        (RETURNS, {1: WEIGHTS}, 5, "5 basis points are 0.0005"),
        (RETURNS, {1: WEIGHTS}, -0.001, "fraction from 0"),
        (RETURNS, {1: pd.Series({"A": 0.5, "Z": 0.5})}, 0, "no column in the returns: Z"),
        (RETURNS.to_numpy(), {1: pd.Series(WEIGHTS)}, 0, "no column in the returns: B, A"),
        (RETURNS, {1: pd.Series([0.5, 0.5], ["A", "A"])}, 0, "several weights: A"),
        (RETURNS, {1: {"A": np.nan}}, 0, "not finite.*: A"),
        (RETURNS, {1: [1.0]}, 0, "each of 3 symbols"),
        (RETURNS, {5: WEIGHTS}, 0, "no row 5"),
        (RETURNS, {-1: WEIGHTS}, 0, "no row -1"),
        (RETURNS, {"2023-12-29": WEIGHTS}, 0, "outside the returns"),
        (RETURNS, {"2024-01-05": WEIGHTS, "2024-01-06": WEIGHTS}, 0, "both be traded"),
        (RETURNS.reset_index(drop=True), {DAYS[1]: WEIGHTS}, 0, "its date as a column or the index"),
        (RETURNS[::-1], {1: WEIGHTS}, 0, "oldest first"),
        (RETURNS.set_axis(["A", "B", "A"], axis=1), {1: WEIGHTS}, 0, "several columns: A"),
    ],
)
def test_what_cannot_be_matched_is_refused(returns, targets, cost, message):
    with pytest.raises(ValueError, match=message):
        eigenmart.walk_forward(returns, targets, cost=cost)


@pytest.mark.parametrize("form", ["pandas", "polars"])
def test_results_carry_the_labels_and_dates(form):
    values, names, days = planted_groups(3, 4, 80)[0], list("LKJIHGFEDCBA"), pd.bdate_range("2024-01-01", periods=80)
    table = forms(pd.DataFrame(values, days, names))[form]

    study, bare = eigenmart.factor_analysis(table), eigenmart.factor_analysis(values)
    assert study.to_frame().row(11) == pytest.approx(("A", bare.communalities[11], *bare.factors.pattern[11]))
    scores = study.score_frame(table[list(table.columns)[::-1]])
    assert scores["date"].to_list() == list(days.date)
    assert_allclose(scores.drop("date"), bare.scores(values))

    clusters = eigenmart.cluster_variables(table, n_clusters=3).to_frame()
    groups = clusters.group_by("cluster").agg(pl.col("variable").sort().str.join(""))["variable"]
    assert sorted(groups) == ["ABCD", "EFGH", "IJKL"]

    coherence = eigenmart.rolling_coherence(table, 30)
    assert coherence["date"].to_list() == list(days.date)
    assert coherence.drop("date").equals(eigenmart.rolling_coherence(values, 30))

    fit = eigenmart.fit_eigenportfolios(table)
    assert fit.date == days[-1].date()
    expected = dict(zip(names, eigenmart.fit_eigenportfolios(values).eigen().weights, strict=True))
    assert dict(fit.eigen().to_frame().rows()) == pytest.approx(expected)
