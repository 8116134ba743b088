"""A source too large to hold is worked on in parts, from scratch files, and gives what it would in memory."""

import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from homes import random_walks
from polars.testing import assert_frame_equal

from eigenmart.errors import UserError
from eigenmart.readers import grids, parsed_files, price_files, read_prices, scratch
from eigenmart.readers.price_tables import TableReader
from eigenmart.tasks.ingest.columns import by_symbol, to_bars

SYMBOLS = ["A", "B", "a name of more than twelve bytes", "茅台", "C", "D", "E"]
BARS = random_walks(SYMBOLS, 12).with_columns(dividend=pl.when(pl.int_range(pl.len()) % 9 == 4).then(0.25))


@pytest.fixture(autouse=True)
def _little_memory(monkeypatch):
    monkeypatch.setattr(scratch, "MOST_BARS_HELD", 20)
    monkeypatch.setattr(grids, "BATCH_CELLS", 1)
    monkeypatch.setattr(price_files, "ROWS_PER_PART", 9)


def is_mapped(values):
    address = values.ctypes.data
    for line in Path("/proc/self/maps").read_text().splitlines():
        start, stop = (int(end, 16) for end in line.split()[0].split("-"))
        if start <= address < stop:
            return line.endswith("(deleted)")
    return False


def write(folder, layout):
    folder.mkdir()
    if layout == "daily":
        for (day,), own in BARS.group_by("date"):
            own.write_csv(folder / f"{day}.csv")
    elif layout == "by symbol":
        random_walks(SYMBOLS, 400).write_parquet(folder / "all.parquet")
    elif layout == "with factors":
        BARS.with_columns(adj_factor=1 + (pl.col("date").dt.day() > 8)).write_csv(folder / "all.csv")
    elif layout == "wide":
        BARS.pivot("symbol", index="date", values="close").write_csv(folder / "all.csv")
    else:
        BARS.sample(fraction=1, shuffle=True, seed=0).write_parquet(folder / "all.parquet")
        BARS.tail(15).write_csv(folder / "again.csv")


@pytest.mark.parametrize("layout", ["daily", "by symbol", "with factors", "wide", "overlapping"])
def test_the_bars_are_the_same_and_lie_in_files_that_leave_no_trace(tmp_path, layout):
    write(tmp_path / "p", layout)
    held, moved = read_prices(["p"], tmp_path), read_prices(["p"], tmp_path, cache=tmp_path / "cache")
    assert_frame_equal(moved.bars, held.bars)
    assert moved.bars.equals(moved.bars.sort("symbol", "date"))
    assert (moved.notes, moved.bars.n_chunks() > 1) == (held.notes, True)

    found = by_symbol(moved.bars.to_dict(), scratch.Scratch(tmp_path / "scratch"))
    expected = by_symbol(held.bars.to_dict())
    np.testing.assert_equal(*({name: vars(to_bars(own)) for name, own in each.items()} for each in (found, expected)))
    if sys.platform == "linux":
        assert all(is_mapped(values) for own in found.values() for values in own.values())
    assert not list((tmp_path / "scratch").iterdir())


def test_a_large_file_that_has_not_changed_is_not_parsed_again(tmp_path, monkeypatch):
    monkeypatch.setattr(parsed_files, "ROWS_PER_PART", 9)
    write(tmp_path / "p", "wide")
    expected = read_prices(["p"], tmp_path, cache=tmp_path / "cache")
    monkeypatch.delattr(TableReader, "read_file")
    assert_frame_equal(read_prices(["p"], tmp_path, cache=tmp_path / "cache").bars, expected.bars)


def test_a_clash_in_a_later_part_names_its_lines(tmp_path):
    write(tmp_path / "p", "daily")
    (tmp_path / "p/more.csv").write_text("symbol,date,close\nA,2020-02-03,1\nE,2020-01-02,99\n")
    with pytest.raises(UserError, match=r"E has two .*2020-01-02.csv and 99 in .*more.csv, on line 8 and line 3"):
        read_prices(["p"], tmp_path, cache=tmp_path / "cache")
