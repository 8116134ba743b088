"""Moves the bars of a large source out of memory, into files that are mapped in their place.

The frames and arrays work as before, and the system reads their pages as they are used. The files have no names, and
go when nothing uses them any more.
"""

import mmap
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile
from threading import Thread
from typing import IO, TypeVar
from weakref import ref

import numpy as np
import polars as pl
import pyarrow as pa

# A source with no more bars than this stays in memory. A larger one is worked on in parts of about this size.
MOST_BARS_HELD = 3_000_000
ROWS_PER_PART = 1_000_000
_ALIGNMENT = 64
_SECONDS_MAPPED = 0.02

Content = TypeVar("Content")


class Scratch:
    def __init__(self, folder: Path | None) -> None:
        """With no folder, everything stays in memory."""
        self._folder = folder
        self._mappings: list[ref[mmap.mmap]] = []

    def spill_folder(self) -> str:
        """Returns a folder for DuckDB to make and remove if a query outgrows the memory. "" forbids that."""
        if self._folder is None:
            return ""
        self._folder.parent.mkdir(parents=True, exist_ok=True)
        return f"{self._folder}.duckdb"

    def is_needed(self, n_bars: int) -> bool:
        return self._folder is not None and n_bars > MOST_BARS_HELD

    def frames(self, frames: list[pl.DataFrame]) -> list[pl.DataFrame]:
        # Most sources have several columns of nulls. Made anew, they take no memory.
        filled = [frame[[own.name for own in frame if own.count()]] for frame in frames]
        stored = self._store(filled, _write_frame)
        mapped = [pl.from_arrow(pa.ipc.open_stream(own).read_all(), rechunk=False) for own in stored]
        return [
            pl.DataFrame(frame.clear(len(frame)).to_dict() | pl.DataFrame(own).to_dict())
            for frame, own in zip(frames, mapped, strict=True)
        ]

    def joined(self, parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
        """One below the other. They are moved as they come, whenever too many rows are held."""
        moved, held = list[pl.DataFrame](), list[pl.DataFrame]()
        for part in parts:
            held.append(part)
            if self.is_needed(sum(map(len, held))):
                moved, held = moved + self.frames([pl.concat(held)]), []
        return pl.concat(moved + (self.frames(held) if moved and held else held), rechunk=False)

    def arrays(self, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        stored = self._store(arrays.values(), lambda own, file: file.write(own.view(np.uint8).data))
        return {name: np.frombuffer(part, own.dtype) for (name, own), part in zip(arrays.items(), stored, strict=True)}

    def _store(self, contents: Iterable[Content], write: Callable[[Content, IO[bytes]], object]) -> list[memoryview]:
        assert self._folder is not None
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        places = []
        with TemporaryFile(dir=self._folder) as file:
            for content in contents:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                start = file.tell()
                write(content, file)
                places.append(slice(start, file.tell()))
            file.flush()
            mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if not any(own() for own in self._mappings):
            self._mappings = [ref(mapping)]
            Thread(target=_release_pages, args=(self._mappings,), daemon=True).start()
        else:
            self._mappings.append(ref(mapping))
        return [memoryview(mapping)[place] for place in places]


def _write_frame(frame: pl.DataFrame, file: IO[bytes]) -> None:
    """In one chunk, as its columns of nulls are. Else polars would copy the others to match them."""
    table = frame.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)


def _release_pages(mappings: "list[ref[mmap.mmap]]") -> None:
    """A page that was read would else count as this process's memory until the system ran short."""
    while sum(map(_release, mappings)):
        time.sleep(_SECONDS_MAPPED)


def _release(mapping: "ref[mmap.mmap]") -> bool:
    """Returns whether it is still in use."""
    if (mapped := mapping()) is not None:
        mapped.madvise(mmap.MADV_DONTNEED)
    return mapped is not None


def whole_symbols(counts: pl.Series, chunk_lengths: Sequence[int] = ()) -> Iterator[slice]:
    """Consecutive symbols, by their places, whose `counts` of bars add up to at most about as many as are held at once.

    A symbol in which a large chunk ends gets a part of its own, so that the other parts lie within one chunk.
    """
    ends, lengths = counts.cast(pl.Int64).cum_sum().to_numpy(), np.array(chunk_lengths, dtype=np.int64)
    chunk_ends = lengths.cumsum()[lengths > MOST_BARS_HELD // 10]
    starts = np.flatnonzero(np.diff((ends - 1) // MOST_BARS_HELD, prepend=-1))
    around = np.searchsorted(ends, chunk_ends, "right"), np.searchsorted(ends, chunk_ends) + 1
    return (slice(*pair) for pair in pairwise(np.unique(np.r_[starts, *around, len(counts)]).tolist()))
