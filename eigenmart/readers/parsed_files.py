"""Keeps what was read from each price file, so that a night parses only the files that have changed.

A file is known by all of its bytes, since a copy or a restore may change them and keep the size and the time.
"""

import hashlib
import pickle
from contextlib import suppress
from datetime import date
from io import BufferedIOBase
from itertools import chain
from pathlib import Path

import polars as pl
import xxhash

from eigenmart.readers.grids import reading
from eigenmart.readers.limits import refuse_many_bars
from eigenmart.readers.price_tables import PriceTables, TableReader
from eigenmart.readers.scratch import ROWS_PER_PART, Scratch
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
        if tables := _load(entry, self._reader.scratch):
            refuse_many_bars(n_bars_before + tables.n_bars, path)
            return tables
        tables = self._reader.read_file(path, n_bars_before)
        if self._entry(path) == entry:  # else it was written to meanwhile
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


def _load(entry: Path, scratch: Scratch) -> PriceTables | None:
    with suppress(OSError), entry.open("rb") as file:
        if file.read(_DIGEST_SIZE) == _digest(file):
            file.seek(_DIGEST_SIZE)
            tables: PriceTables = pickle.load(file)
            for n_parts in pickle.load(file):
                tables.add_frame(scratch.joined(pl.read_ipc(pickle.load(file)) for _ in range(n_parts)), scratch)
            return tables
    return None


def _save(entry: Path, tables: PriceTables) -> None:
    """In parts, so that a large file is never held whole."""
    frames = [list(frame.iter_slices(ROWS_PER_PART)) for frame in tables.frames]
    with suppress(OSError):
        # Whoever can write a pickle can run code as this user.
        entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with entry.open("w+b") as file:
            file.seek(_DIGEST_SIZE)
            pickle.dump(tables.without_frames(), file)
            pickle.dump(list(map(len, frames)), file)
            for part in chain(*frames):
                pickle.dump(part.write_ipc(None, compression="lz4").getvalue(), file)
            digest = _digest(file)
            file.seek(0)
            file.write(digest)


def _digest(file: BufferedIOBase) -> bytes:
    """Of all that follows the digest."""
    file.seek(_DIGEST_SIZE)
    return hashlib.file_digest(file, xxhash.xxh3_128).digest()
