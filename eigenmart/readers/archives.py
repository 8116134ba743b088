"""The bytes of a file, whether it lies on disk, is compressed, or is in a zip archive."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from eigenmart.errors import UserError

_COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
PACKED = {".zip", *_COMPRESSED}
DAMAGE = (EOFError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, NotImplementedError)
MAX_UNPACKED_BYTES = 20 * 10**9


@dataclass(frozen=True)
class File:
    path: Path  # in an archive, its path and then the member's
    size: int  # unpacked
    open: Callable[[], Any]  # for reading bytes
    is_packed: bool = True

    @property
    def source(self) -> Path | bytes:
        """For the libraries that read Parquet and workbooks."""
        if not self.is_packed:
            return self.path
        with self.open() as stream:
            return bytes(stream.read())


def plain_name(path: Path) -> Path:
    """AAPL.csv for AAPL.csv.gz."""
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path


def unpack(path: Path) -> Iterator[File]:
    """The file itself, or each file in an archive."""
    if not path.is_file():
        raise UserError(f"{path} {'is no file' if path.exists() else 'does not exist'}. Check the path.")
    if path.suffix.lower() == ".zip":
        archive = zipfile.ZipFile(path)
        members = sorted(filter(_is_visible, archive.infolist()), key=lambda member: member.filename)
        _require_room(path, sum(member.file_size for member in members))
        if any(member.flag_bits & 1 for member in members):
            raise UserError(f"{path} needs a password. Unpack it, and name the files that it held.")
        for member in members:
            yield File(path / member.filename.lstrip("/"), member.file_size, partial(archive.open, member))
    elif decompress := _COMPRESSED.get(path.suffix.lower()):
        with decompress(path) as stream:
            _require_room(path, size := stream.seek(MAX_UNPACKED_BYTES + 1))
        yield File(path, size, partial(decompress, path))
    else:
        yield File(path, path.stat().st_size, partial(path.open, "rb"), is_packed=False)


def _is_visible(member: zipfile.ZipInfo) -> bool:
    return not (member.is_dir() or Path(member.filename).name.startswith("."))


def _require_room(path: Path, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise UserError(f"{path} unpacks to over the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB. Split it.")
