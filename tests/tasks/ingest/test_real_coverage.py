"""Coverage and labels on the real markets, from ingest alone."""

from datetime import date

import polars as pl

from eigenmart.tasks.features import feature_tables
from eigenmart.tasks.market import Market


def one_day_labels(desk):
    panel = Market(desk.step.store, desk.path.name).panel(0)
    _, [labels] = feature_tables(panel, date.min, [], [1], None)
    return labels


def assert_labels_are_the_one_day_returns(desk):
    """A day's label is the next day's return, which ingest has only where it observed both closes."""
    in_doubt = desk.read("data_issues", "symbol", "date", "kind", kind="possible_split")
    bars = desk.read("prices").join(in_doubt, on=["symbol", "date"], how="left", maintain_order="left")
    returns = bars["total_return"].filter(~bars["spans_gap"] | bars["kind"].is_not_null()).drop_nulls()
    labels = one_day_labels(desk)["forward_return"]
    assert len(labels) == len(returns)
    assert (labels - returns).abs().max() < 1e-9


def test_the_us_data_lacks_two_fifths_of_its_early_members(desk, real_data):
    desk.configure(prices=f"{real_data}/us/prices.parquet", members=f"{real_data}/us/sp500_membership.csv").night()
    coverage = desk.read("coverage", "date", "n_priced", "n_members", "is_incomplete")
    counts = {day: (n_priced, n_members) for day, n_priced, n_members, _ in coverage.rows()}
    assert counts[date(2006, 1, 3)] == (288, 497)
    assert counts[date(2007, 2, 1)] == (300, 496)
    assert counts[date(2020, 3, 16)] == (458, 505)
    assert coverage.filter("is_incomplete")["date"].dt.year().unique().to_list() == list(range(2006, 2024))
    assert desk.read("universes")["uses_survivors"].item()
    assert desk.read("trading_weeks", "weekdays", "days_per_year").unique().rows() == [("Mon Tue Wed Thu Fri", 252)]
    assert_labels_are_the_one_day_returns(desk)


def test_suspended_members_of_the_csi_300_are_not_missing_even_with_no_rows(desk, real_data):
    bars = pl.read_parquet(real_data / "csi300/prices.parquet")
    desk.prices(bars).configure(members=f"{real_data}/csi300/membership.csv").night()
    assert desk.read("coverage", "n_priced", "n_members")[0].row(0) == (296, 300)
    assert not desk.read("universes")["uses_survivors"].item()
    assert set(desk.read("trading_weeks")["days_per_year"]) == {252}
    assert_labels_are_the_one_day_returns(desk)

    traded_only = desk.twin().prices(bars.filter(trade_status=1))
    traded_only.night()
    # Seven are suspended when the data begins, and until they trade nothing shows that they have prices.
    assert traded_only.read("coverage", is_incomplete=True)["date"].max() == date(2015, 1, 27)
    since = pl.col("date") >= date(2016, 1, 1)
    assert traded_only.read("coverage").filter(since).equals(desk.read("coverage").filter(since))
