"""A night parses only the price files that have changed, and reads the same as one that parses them all."""

import os
import zipfile

import pytest
from polars.testing import assert_frame_equal

from eigenmart.errors import UserError
from eigenmart.readers import read_prices
from eigenmart.readers.price_tables import TableReader


@pytest.fixture
def night(tmp_path, save, monkeypatch):
    """Reads with the cache and without, and gives the bars and the names of the files that were parsed."""
    save("symbol,close,currency,rating\nA,10,EUR,x\nB,20,EUR,y\n", "p/02012024.csv")
    save("symbol,close\nA,11\nB,21\n", "p/15012024.csv")
    save("", "p/empty.csv")
    with zipfile.ZipFile(tmp_path / "p/old.zip", "w") as archive:
        archive.writestr("C.csv", "Date;Close\n03/04/2023;1,5\n13/04/2023;2,5\n")
        archive.writestr("terms.pdf", "")
    parsed, read_file = [], TableReader.read_file
    monkeypatch.setattr(TableReader, "read_file", lambda *given: parsed.append(given[1].name) or read_file(*given))

    def read(**options):
        expected = read_prices(["p"], tmp_path, **options)
        parsed.clear()
        found = read_prices(["p"], tmp_path, cache=tmp_path / "cache", **options)
        assert_frame_equal(found.bars, expected.bars)
        assert vars(found) | {"bars": None} == vars(expected) | {"bars": None}
        return found.bars, list(parsed)

    assert len(read()[1]) == 4
    return read


def test_only_a_new_file_is_parsed(night, save):
    assert night()[1] == []
    save("symbol,close\nA,12\n", "p/16012024.csv")
    assert night()[1] == ["16012024.csv"]


def test_a_correction_that_keeps_the_size_and_the_time_is_seen(night, save, tmp_path):
    before = (tmp_path / "p/15012024.csv").stat()
    os.utime(save("symbol,close\nA,13\nB,21\n", "p/15012024.csv"), ns=(before.st_atime_ns, before.st_mtime_ns))
    bars, parsed = night()
    assert (bars.filter(symbol="A")["close"].to_list(), parsed) == ([10, 13], ["15012024.csv"])
    assert len(list((tmp_path / "cache").iterdir())) == 4


def test_all_are_parsed_again_with_other_settings_or_when_other_names_turn_the_dates_round(night, tmp_path):
    assert len(night(evening_stamps="same day")[1]) == 4
    assert night()[0].filter(symbol="A")["date"].dt.month().to_list() == [1, 1]
    (tmp_path / "p/15012024.csv").rename(tmp_path / "p/01152024.csv")
    assert night()[0].filter(symbol="A")["date"].dt.month().to_list() == [1, 2]


@pytest.mark.parametrize("damage", [lambda kept: b"", lambda kept: kept[:-9], lambda kept: kept.replace(b"p/", b"q/")])
def test_a_damaged_cache_is_made_anew(night, tmp_path, damage):
    for entry in (tmp_path / "cache").iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert len(night()[1]) == 4
    assert night()[1] == []


def test_a_clash_with_a_kept_file_names_both_lines(night, save, tmp_path):
    save("symbol,date,close\nB,2024-01-15,99\n", "p/more.csv")
    with pytest.raises(UserError, match=r"21 in .*15012024.csv and 99 in .*more.csv, on line 3 and line 2"):
        read_prices(["p"], tmp_path, cache=tmp_path / "cache")
