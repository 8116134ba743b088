"""Keeps what was read from each price file, so that a night parses only the files that have changed.

A file is known by all of its bytes, since a copy or a restore may change them and keep the size and the time.
"""

import hashlib
import pickle
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

import polars as pl
import xxhash

from eigenmart.readers.grids import reading
from eigenmart.readers.limits import refuse_many_bars
from eigenmart.readers.price_tables import PriceTables, TableReader
from eigenmart.version import code_version

# A larger one is read as fast as its copy would be.
_LARGEST_PARQUET = 1_000_000
_DIGEST_SIZE = 16


class ParsedFiles:
    """The folder is this object's own. Whatever is missing or damaged in it is read from the user's file again."""

    def __init__(self, folder: Path, reader: TableReader) -> None:
        self._folder, self._reader = folder, reader
        # The year tells the century of a date such as 03/01/27.
        self._terms = repr((reader, code_version(), pl.__version__, date.today().year))
        self._used: set[Path] = set()

    def read_file(self, path: Path, n_bars_before: int) -> PriceTables:
        if path.suffix.lower() == ".parquet" and path.stat().st_size > _LARGEST_PARQUET:
            return self._reader.read_file(path, n_bars_before)
        entry = self._entry(path)
        self._used.add(entry)
        if tables := _load(entry):
            refuse_many_bars(n_bars_before + tables.n_bars, path)
            return tables
        tables = self._reader.read_file(path, n_bars_before)
        # Unless it is too large to load at once, or was written to meanwhile.
        if not self._reader.scratch.is_needed(tables.n_bars) and self._entry(path) == entry:
            _save(entry, tables)
        return tables

    def forget_others(self) -> None:
        with suppress(OSError):
            for entry in set(self._folder.iterdir()) - self._used:
                entry.unlink()

    def _entry(self, path: Path) -> Path:
        terms = ascii((self._terms, path)).encode()
        with reading(path), path.open("rb") as file:
            return self._folder / hashlib.file_digest(file, lambda: xxhash.xxh3_128(terms)).hexdigest()


def _load(entry: Path) -> PriceTables | None:
    with suppress(OSError):
        stored = memoryview(entry.read_bytes())
        if stored[:_DIGEST_SIZE] == xxhash.xxh3_128_digest(stored[_DIGEST_SIZE:]):
            content: tuple[PriceTables, list[bytes]] = pickle.loads(stored[_DIGEST_SIZE:])
            return replace(content[0], frames=list(map(pl.read_ipc, content[1])))
    return None


def _save(entry: Path, tables: PriceTables) -> None:
    frames = [frame.write_ipc(None, compression="lz4").getvalue() for frame in tables.frames]
    content = pickle.dumps((replace(tables, frames=[]), frames))
    with suppress(OSError):
        # Whoever can write a pickle can run code as this user.
        entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with entry.open("wb") as file:
            file.writelines([xxhash.xxh3_128_digest(content), content])
