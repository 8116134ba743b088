import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from toy_warehouse import day, names, readings, toy_fixture  # noqa: F401

from eigenmart.errors import UserError
from eigenmart.warehouse import catalog
from eigenmart.warehouse.export import MANIFEST, export


@pytest.fixture
def two_runs(toy):
    toy.publish(readings=readings([1, -1 / 3]), names=names("=cmd()", 'a "b",\nc'))
    return toy.publish(readings=readings([2, -1 / 3], [3, 4])).path


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.slow
def test_everything_in_the_demo_comes_back_from_parquet(demo_home, tmp_path):
    files = export(demo_home.path, tmp_path / "a folder's" / "[new]", "parquet", None, [])
    assert {file.stem for file in files} == {name for name in catalog.published() if not name.startswith("training_")}
    exported = {file.stem: pl.read_parquet(file.read_bytes()) for file in files}
    for name, rows in demo_home.tables().items():
        assert_frame_equal(exported[name], rows, check_exact=True)


@pytest.mark.parametrize(("file_format", "read"), [("parquet", pl.read_parquet), ("csv", pl.read_csv)])
def test_present_and_past(two_runs, tmp_path, file_format, read):
    for run, values in ((None, [2, 3, -1 / 3, 4]), (1, [1, -1 / 3])):
        (file,) = export(two_runs, tmp_path / "out", file_format, run, ["readings", "readings"])
        assert read(file)["value"].to_list() == values
        assert json.loads((tmp_path / "out" / MANIFEST).read_text())[file.name]["run_id"] == (run or 2)


def test_formulas_stay_text_in_csv_and_parquet_is_untouched(two_runs, tmp_path):
    names_file, totals_file = export(two_runs, tmp_path / "out", "csv", None, ["names", "totals"])
    assert pl.read_csv(names_file)["name"].to_list() == ["'=cmd()", 'a "b",\nc']
    assert pl.read_csv(totals_file, try_parse_dates=True).row(1) == ("toy", day(1), 7.0, 2)
    (parquet,) = export(two_runs, tmp_path / "out", "parquet", None, ["names"])
    assert pl.read_parquet(parquet)["name"][0] == "=cmd()"


def test_a_users_own_files_are_never_replaced(two_runs, tmp_path):
    folder = tmp_path / "out"
    export(two_runs, folder, "csv", 1, ["names"])
    (folder / "readings.csv").write_text("my only copy")
    before = contents(folder)
    with pytest.raises(UserError, match=r"readings\.csv is not from an earlier export"):
        export(two_runs, folder, "csv", None, [])
    assert contents(folder) == before
    export(two_runs, folder, "parquet", None, [])
    assert (folder / "readings.csv").read_text() == "my only copy"


def test_a_file_put_in_place_of_an_exported_one_is_the_users(two_runs, tmp_path):
    (file,) = export(two_runs, tmp_path / "out", "csv", None, ["names"])
    file.write_text(file.read_text() + "toy,C,added in a spreadsheet,1.0\n")
    with pytest.raises(UserError, match="has been changed since"):
        export(two_runs, tmp_path / "out", "csv", None, ["names"])
    assert "added in a spreadsheet" in file.read_text()


def test_mistakes_write_nothing(two_runs, tmp_path):
    with pytest.raises(UserError, match="Did you mean readings"):
        export(two_runs, tmp_path / "out", "csv", None, ["names", "reading"])
    for run in (0, 3):
        with pytest.raises(UserError, match=f"Run {run} is unknown"):
            export(two_runs, tmp_path / "out", "csv", run, [])
    assert not (tmp_path / "out").exists()
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="Cannot write to"):
        export(two_runs, tmp_path / "file", "csv", None, [])
