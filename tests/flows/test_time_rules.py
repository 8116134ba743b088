"""The prefix rule and the replay rule, over every table in the catalog, so that new tables are held to them too."""

from datetime import date

import one_market
import polars as pl
import pytest
import world
from homes import assert_same_tables

from eigenmart.warehouse import catalog


@pytest.fixture(scope="module", params=["one market", "three markets"])
def case(request):
    """How to lay out a home, its nights, and the tables that stay empty."""
    if request.param == "one market":
        empty = {"fx_rates", "holidays", "overrides", "renames", "symbol_problems", "book_limits", "stale_positions"}
        return one_market.prepare, one_market.NIGHTS, empty | {"upcoming_holidays", "asset_classes"}
    return (
        world.prepare_eventful,
        world.NIGHTS,
        {"indicator_duplicates", "book_limits", "risk_replicas", "stress_results", "scenario_returns"}
        | {"cash_rates", "portfolio_conflicts", "asset_classes"},
    )


@pytest.fixture(scope="module")
def night_by_night(case, tmp_path_factory):
    lay_out, nights, _ = case
    home = lay_out(tmp_path_factory.mktemp("nightly"))
    for night in nights:
        home.run(night)
    return home


@pytest.mark.slow
def test_many_nights_end_with_the_same_tables_as_one_run(case, night_by_night, tmp_path):
    lay_out, _, empty = case
    at_once = lay_out(tmp_path)
    at_once.run()
    tables = at_once.tables()
    assert_same_tables(night_by_night.tables(), tables)
    assert {name for name, rows in tables.items() if rows.is_empty()} <= empty


@pytest.mark.slow
def test_later_days_change_no_earlier_row(case, night_by_night):
    final = night_by_night.tables()
    dated = [name for name, table in catalog.tables().items() if "date" in table.key]
    for run, night in enumerate(case[1][:-1], start=1):
        then = night_by_night.tables(run)
        last_day = then["trading_days"]["date"].max()
        assert last_day <= date.fromisoformat(night)
        latest_two = then["trading_days"]["date"].tail(2).to_list()
        before, after = {}, {}
        for name in dated:
            assert (then[name]["date"] <= last_day).all(), name
            now = final[name].filter(pl.col("date") <= last_day)
            if name == "targets":  # later days complete more forward returns
                now = now.join(then[name], on=catalog.tables()[name].key, how="semi", maintain_order="left")
            # Rows that exist only for the latest two days are retired later, but never changed.
            retired = [day for day in latest_two if day not in now["date"]]
            if "strategy" in now.columns or "portfolio" in now.columns:
                owner = "strategy" if "strategy" in now.columns else "portfolio"
                gone = then[name].filter(pl.col("date").is_in(latest_two)).join(now, on=[owner, "date"], how="anti")
                before[name] = then[name].join(gone, on=[owner, "date"], how="anti", maintain_order="left")
            else:
                before[name] = then[name].filter(~pl.col("date").is_in(pl.Series(retired, dtype=pl.Date).implode()))
            # adj_close is in today's money by definition.
            before[name] = before[name].drop("adj_close", strict=False)
            after[name] = now.drop("adj_close", strict=False)
        assert_same_tables(before, after, tolerance=1e-9)
