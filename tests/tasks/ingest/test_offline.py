"""An ingest that is offline uses what earlier runs have downloaded."""

import sys

import pytest
from homes import assert_same_tables, random_walks

from eigenmart.tasks.ingest.yahoo_stored import NotDownloadedError

BARS = random_walks(["A", "B", "C"], 60)
DAYS = BARS["date"].unique().sort().to_list()
RATES = "date,EURUSD\n" + "".join(f"{day},{1 + row / 100}\n" for row, day in enumerate(DAYS))


def go_offline(monkeypatch):
    """Makes any import of the modules that download fail."""
    for module in ("yahoo", "yahoo_rates", "yahoo_client"):
        monkeypatch.setitem(sys.modules, f"eigenmart.tasks.ingest.{module}", None)


@pytest.mark.slow
def test_stored_bars_give_the_same_tables_and_caches_go_where_they_are_told(desk, yahoo, monkeypatch, tmp_path):
    yahoo.list(BARS)
    yahoo.evening_of(DAYS[40])
    desk.configure(prices="yahoo", symbols=["A", "B"]).night(cache_home=tmp_path / "cache")
    before = desk.tables()
    go_offline(monkeypatch)
    assert desk.night(is_offline=True, cache_home=tmp_path / "cache").causes == []
    assert_same_tables(desk.tables(), before)
    desk.configure(symbols=["A", "B", "C"]).night(is_offline=True, cache_home=tmp_path / "cache")
    assert "No prices are stored for C. The next run asks Yahoo for them." in desk.step.notes
    assert not list(desk.path.iterdir())


def test_with_no_stored_bars_it_says_to_run_first(desk, monkeypatch):
    go_offline(monkeypatch)
    with pytest.raises(NotDownloadedError, match=r"No prices from Yahoo are stored.*eigenmart run"):
        desk.configure(prices="yahoo", symbols=["A"]).night(is_offline=True)


def test_stored_rates_convert_files_as_far_as_they_reach(desk, monkeypatch):
    go_offline(monkeypatch)
    desk.prices(BARS).write("fx.csv", RATES).configure(currency="USD", listings={"A": {"currency": "EUR"}})
    with pytest.raises(NotDownloadedError, match="No exchange rates from EUR to USD are stored"):
        desk.configure(fx="yahoo").night(is_offline=True)
    desk.configure(fx="fx.csv").night(DAYS[40])
    desk.configure(fx="yahoo").night(DAYS[41], is_offline=True)
    assert desk.read("prices", symbol="A")["fx_rate"].to_list()[-3:] == pytest.approx([1.39, 1.4, 1.4])
    with pytest.raises(NotDownloadedError, match="do not reach the last prices"):
        desk.night(is_offline=True)
