"""`diff`, `prune` and the format version."""

import re
import shutil
from datetime import date
from pathlib import Path

import duckdb
import pytest
from homes import assert_same_tables, empty_warehouse
from small import LAST_DAY, NIGHTS, corrected, prepare

from eigenmart.cli.versions import describe_diff, describe_prune
from eigenmart.errors import UserError
from eigenmart.flows import universe_night
from eigenmart.tasks.code_digest import code_digest
from eigenmart.tasks.features import FEATURES
from eigenmart.warehouse import catalog, migrations, schema, sql_files
from eigenmart.warehouse.diff import diff_tables
from eigenmart.warehouse.releases import open_release

FROZEN_FORMATS = sorted((Path(__file__).parent.parent / "data").glob("format_*.sql"))


@pytest.mark.slow
def test_diff_counts_what_a_comparison_of_the_two_runs_finds(built):
    prepare(built, corrected("B", date(2020, 12, 15), 1.02)).run()
    before, after = built.tables(2), built.tables(4)
    with open_release(built.path) as connection:
        found = {diff.table: diff for diff in diff_tables(connection, 2, 4)}
        backwards = {diff.table: diff for diff in diff_tables(connection, 4, 2)}
    for name, table in catalog.tables().items():
        stored = [column.name for column in table.columns]
        old, new = before[name].select(stored), after[name].select(stored)
        added, removed = len(new.join(old, table.key, "anti")), len(old.join(new, table.key, "anti"))
        changed = len(new.join(old, stored, "anti", nulls_equal=True)) - added
        if name in found:
            assert (found[name].n_added, found[name].n_removed, found[name].n_changed) == (added, removed, changed)
            assert (backwards[name].n_added, backwards[name].n_removed) == (removed, added)
        else:
            assert added == removed == changed == 0
    close = before["prices"].filter(symbol="B", date=date(2020, 12, 15))["close"].item()
    assert (found["prices"].largest_column, found["prices"].largest_change) == ("close", pytest.approx(close * 0.02))


@pytest.mark.slow
def test_diff_says_why(built, monkeypatch):
    assert "u: new days in 2 runs" in describe_diff(built.path, 1, 3)
    prepare(built, corrected("B", date(2020, 12, 15), 1.02)).run(NIGHTS[-1])
    assert "u: corrected prices in run 4, recomputed from 2020-12-15" in describe_diff(built.path, 3, 4)
    monkeypatch.setattr(universe_night, "code_digest", lambda step: code_digest(step) + "!" * (step is FEATURES))
    monkeypatch.setattr(universe_night, "code_version", lambda: "newer")
    prepare(built, more="[portfolios]\ncost_bps = 9\n[yahoo]\npause_seconds = 2").run(NIGHTS[-1])
    text = built.command("diff", 3, 5).stdout
    assert "universes.u.portfolios.cost_bps: 5.0 -> 9.0" in text
    assert "u: settings in run 5, recomputed from 2020-01-01 (portfolios, verdicts)" in text
    assert "u: code in run 5, recomputed from 2020-01-01 (features)" in text
    assert "pause_seconds" not in text
    assert re.search(r"\n  portfolio_returns +0 +0 +\d+", text)
    assert "\n  prices" not in text  # corrected, then corrected back
    assert "same tables" in describe_diff(built.path, 2, 2)
    with pytest.raises(UserError, match="Run 9 is unknown"):
        describe_diff(built.path, 1, 9)


@pytest.mark.slow
def test_prune_keeps_current_rows_and_pinned_runs_and_gives_the_space_back(built):
    prepare(built, corrected("B", date(2020, 1, 2), 1.02), "[versions]\npinned_runs = [2]").run()
    prepare(built, more="[versions]\npinned_runs = [2]").run()
    pinned, current = built.tables(2), built.tables()

    def size():
        return sum(file.stat().st_size for file in (built.path / "releases").rglob("*.duckdb"))

    size_before = size()
    assert "Would prune 2 runs" in describe_prune(built.path, keep=2, is_dry_run=True)
    assert "Pruned 3 runs. Kept: run 5, 2." in built.command("prune", "--keep", 1).stdout
    assert size() < 0.8 * size_before
    assert_same_tables(built.tables(2), pinned, tolerance=0)
    assert_same_tables(built.tables(), current, tolerance=0)
    assert built.sql("select count(*) from history.features where added_run = 4 and retired_run = 5").item() == 0
    for run in (1, 4, 6):
        with pytest.raises(duckdb.Error, match=f"Run {run} is unknown, failed or pruned"):
            built.sql(f"from features_at({run})")
    assert built.sql("select tags['storage_version'] from duckdb_databases() where not internal").item() == "v1.0.0+"
    assert built.sql("select count(*) from duckdb_columns() where not internal and comment is null").item() == 0
    assert "Nothing to prune" in describe_prune(built.path, 1, is_dry_run=False)
    assert built.run() == 6
    assert_same_tables(built.tables(), current, tolerance=0)


@pytest.mark.slow
def test_with_nothing_said_about_what_to_keep_prune_drops_nothing(built):
    assert "Nothing was pruned. Say how many" in describe_prune(built.path, None, is_dry_run=False)
    assert built.sql("select bool_and(is_kept) from runs").item()
    assert "Would prune 1 run" in describe_prune(prepare(built, more="[versions]\nkeep_runs = 2").path, None, True)


@pytest.mark.slow
def test_a_mistyped_pin_stops_the_prune(built):
    with pytest.raises(UserError, match="names run 22"):
        describe_prune(prepare(built, more="[versions]\npinned_runs = [22]").path, 1, is_dry_run=False)
    assert built.sql("select bool_and(is_kept) from runs").item()


@pytest.mark.slow
def test_a_migration_runs_on_the_private_copy_and_older_code_refuses_the_result(built, tmp_path):
    folder = shutil.copytree(sql_files.SQL_FOLDER, tmp_path / "sql")
    newer = migrations.format_version() + 1
    (folder / f"migrations/{newer}.sql").write_text("alter table history.targets add column spare integer")
    first, old_release = built.tables(1), (built.path / "warehouse.duckdb").resolve()
    content = old_release.read_bytes()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sql_files, "SQL_FOLDER", folder)
        built.run()
        assert built.sql("select version from warehouse_format").item() == newer
        assert built.sql("select count(spare), max(date) < ? from history.targets", LAST_DAY).row(0) == (0, True)
        assert_same_tables(built.tables(1), first, tolerance=0)
    assert old_release.read_bytes() == content
    for use in (built.run, built.tables):
        with pytest.raises(UserError, match=f"has format {newer}.*Upgrade Eigenmart"):
            use()


@pytest.mark.parametrize("frozen", FROZEN_FORMATS, ids=lambda path: path.stem)
def test_the_tables_of_every_format_migrate_to_the_declared_ones(frozen):
    """Fails when a stored column changes without a migration."""
    query = """
        select schema_name, table_name, column_name, data_type
        from duckdb_columns() semi join duckdb_tables() using (table_oid)
    """
    with duckdb.connect() as old, duckdb.connect(empty_warehouse(), read_only=True) as new:
        old.execute(frozen.read_text())
        schema.install(old)
        assert set(old.sql(query).fetchall()) == set(new.sql(query).fetchall())
