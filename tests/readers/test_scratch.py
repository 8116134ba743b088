"""A source too large to hold is worked on in parts, from scratch files, and gives what it would in memory."""

import mmap

import numpy as np
import polars as pl
import pytest
from homes import random_walks
from polars.testing import assert_frame_equal

from eigenmart.errors import UserError
from eigenmart.readers import grids, read_prices, scratch
from eigenmart.tasks.ingest.columns import by_symbol

SYMBOLS = ["A", "B", "a name of more than twelve bytes", "茅台", "C", "D", "E"]
BARS = random_walks(SYMBOLS, 12).with_columns(dividend=pl.when(pl.int_range(pl.len()) % 9 == 4).then(0.25))


@pytest.fixture(autouse=True)
def _little_memory(monkeypatch):
    monkeypatch.setattr(scratch, "MOST_BARS_HELD", 20)
    monkeypatch.setattr(grids, "BATCH_CELLS", 1)


def write(folder, layout):
    folder.mkdir()
    if layout == "daily":
        for (day,), own in BARS.group_by("date"):
            own.write_csv(folder / f"{day}.csv")
    elif layout == "by symbol":
        random_walks(SYMBOLS, 400).write_parquet(folder / "all.parquet")
    elif layout == "wide":
        BARS.pivot("symbol", index="date", values="close").write_csv(folder / "all.csv")
    else:
        BARS.sample(fraction=1, shuffle=True, seed=0).write_parquet(folder / "all.parquet")
        BARS.tail(15).write_csv(folder / "again.csv")


@pytest.mark.parametrize("layout", ["daily", "by symbol", "wide", "overlapping"])
def test_the_bars_are_the_same_and_lie_in_files_that_leave_no_trace(tmp_path, layout):
    write(tmp_path / "p", layout)
    held, moved = read_prices(["p"], tmp_path), read_prices(["p"], tmp_path, cache=tmp_path / "cache")
    assert_frame_equal(moved.bars, held.bars)
    assert moved.bars.equals(moved.bars.sort("symbol", "date"))
    assert (moved.notes, moved.bars.n_chunks() > 1) == (held.notes, True)

    found = by_symbol(moved.bars.to_dict(), scratch.Scratch(tmp_path / "scratch"))
    np.testing.assert_equal(found, by_symbol(held.bars.to_dict()))
    assert all(isinstance(own["close"].base.base.obj, mmap.mmap) for own in found.values())
    assert not list((tmp_path / "scratch").iterdir())


def test_a_clash_in_a_later_part_names_its_lines(tmp_path):
    write(tmp_path / "p", "daily")
    (tmp_path / "p/more.csv").write_text("symbol,date,close\nA,2020-02-03,1\nE,2020-01-02,99\n")
    with pytest.raises(UserError, match=r"E has two .*2020-01-02.csv and 99 in .*more.csv, on line 8 and line 3"):
        read_prices(["p"], tmp_path, cache=tmp_path / "cache")
