"""Homes that earlier releases wrote.

That of format 1 has four runs: two nights, a corrected price and a new cost_bps. That of format 2 has three nights of
two books, and the files of a fourth night that failed.
"""

import tarfile
from pathlib import Path

import pytest
from homes import Home, assert_same_tables

import eigenmart
from eigenmart.cli.versions import describe_diff
from eigenmart.report.writing import write_report
from eigenmart.warehouse import catalog, migrations

RUNS = [1, 2, 3, 4]


def unpacked(version, folder):
    with tarfile.open(Path(__file__).parents[1] / f"data/format_{version}_home.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return Home(folder)


@pytest.fixture
def released(tmp_path):
    return unpacked(1, tmp_path)


@pytest.mark.slow
def test_it_is_read_before_any_run_migrates_it(released):
    assert "u: corrected prices in run 3, recomputed from 2021-01-12" in describe_diff(released.path, 2, 4)
    assert "Your books" in write_report(released.path, 2).read_text()
    with eigenmart.open(released.path, run=2) as warehouse:
        forecast = warehouse.sql("select volatility from risk_forecasts where portfolio = 'holdings' order by date")
        held = warehouse.sql("from risk_by_symbol where portfolio = 'holdings' and date = '2021-02-02'")
        assert warehouse.risk_model("u").volatility(held) == pytest.approx(forecast[-1].item())
        with pytest.raises(eigenmart.UserError, match="stored the risk model of 2021-01-01, but not of 2021-01-20"):
            warehouse.risk_model("u", "2021-01-20")


@pytest.mark.slow
def test_every_past_run_is_intact_after_the_upgrade_and_only_the_announced_results_move(released):
    def shown(run):
        with eigenmart.open(released.path, run) as warehouse:
            return {name: warehouse.sql(f"select {columns} from {name} order by all") for name, columns in relations}

    relations = released.sql("""
        select table_name, string_agg(format('"{}"', column_name), ', ') from duckdb_columns()
        where not internal and schema_name = 'main' and table_name <> 'warehouse_format' group by table_name
    """).rows()
    before = {run: shown(run) for run in RUNS}
    assert len(before[4]["prices"]) > len(before[1]["prices"]) > 0

    assert released.run("2021-02-03") == 5
    assert released.sql("select version from warehouse_format").item() == migrations.format_version()
    for run in RUNS:
        assert_same_tables(shown(run), before[run], tolerance=1e-12)
        assert released.sql(f"select distinct portfolio from holdings_at({run})").item() == "holdings"
    assert released.sql("select causes from run_universes where run_id = 5").item() == "code, holdings"
    # The changelog says that the risk model has changed, and with it the strategy min_variance.
    results = {name for name in catalog.tables().keys() & before[4].keys() if not name.startswith("risk_")}

    def unmoved(tables):
        return {
            name: rows.remove(strategy="min_variance") if "strategy" in rows.columns else rows
            for name, rows in tables.items()
            if name in results
        }

    now = shown(5)
    assert_same_tables(unmoved(now), unmoved(before[4]), 1e-9)
    for name in ("risk_exposures", "risk_forecasts", "risk_outcomes"):
        keys = [column for column in catalog.tables()[name].key if column in before[4][name].columns]
        assert now[name].select(keys).equals(before[4][name].select(keys))
    assert released.sql("select n_days from performance where is_book and period = 'all'").item() > 0
    assert "u: settings in run 4" in describe_diff(released.path, 3, 5)


@pytest.mark.slow
def test_the_nights_of_format_2_survive_with_the_one_that_was_waiting(tmp_path):
    home = unpacked(2, tmp_path)
    columns = home.sql("""
        select table_name, string_agg(format('"{}"', column_name), ', ') from duckdb_columns()
        where schema_name = 'history' and column_name not in ('added_run', 'retired_run') group by table_name
    """).rows()

    def shown(run):
        return {name: home.sql(f"select {own} from {name}_at({run}) order by all") for name, own in columns}

    before = {run: shown(run) for run in (1, 3)}
    # The dated book gets a correction of an earlier day, which must not take the place of its last night.
    home.write("fund.csv", "symbol,shares\nA,500\nB,200\nCash,5000\n")
    home.write("dated.csv", "as of,symbol,weight\n2021-01-29,A,1\n").night("2021-02-05")
    for run, tables in before.items():
        assert_same_tables(shown(run), tables, tolerance=1e-12)
    held = home.sql("select day(date), shares from book_positions where portfolio = 'fund' and symbol = 'A' order by 1")
    assert held.rows() == [(1, 100), (2, 200), (3, 300), (4, 400), (5, 500)]
    dated = home.sql("select symbol from book_positions where portfolio = 'dated' order by date")
    assert dated["symbol"].to_list() == ["A", "B", "C", "D"]
    assert not list(tmp_path.glob("releases/waiting/*/*/*"))
    # Nobody has edited a setting, although this version stores some of them in another form.
    assert "universes." not in describe_diff(home.path, 3, home.sql("select max(run_id) from runs").item())
