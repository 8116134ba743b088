"""Writes tables and views as Parquet or CSV files, as they are now or as an earlier run left them."""

import hashlib
import json
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import duckdb
from duckdb import DuckDBPyConnection

from eigenmart.errors import UserError
from eigenmart.warehouse import catalog
from eigenmart.warehouse.access import restrict
from eigenmart.warehouse.book_readers import book_readers
from eigenmart.warehouse.past_runs import show_run
from eigenmart.warehouse.quoting import quote_name
from eigenmart.warehouse.releases import open_release
from eigenmart.warehouse.spreadsheets import as_inert_text

# The run and checksum of each file that an export wrote into a folder. No other file is ever replaced.
MANIFEST = "eigenmart-export.json"


def export(
    home: Path, folder: Path, file_format: Literal["parquet", "csv"], run_id: int | None, tables: Sequence[str]
) -> list[Path]:
    """One file for each of `tables`, or for all but the training set. Files appear only once all are written."""
    with open_release(home) as connection:
        files = {name: folder / f"{name}.{file_format}" for name in _chosen(connection, tables)}
        readers = book_readers(home, connection, folder)
        run = show_run(connection, run_id)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            manifest = _read_manifest(folder)
            for file in files.values():
                _require_replaceable(file, manifest)
            with TemporaryDirectory(prefix=".eigenmart-export-", dir=folder) as temporary:
                staging = Path(temporary).resolve()
                for name, file in files.items():
                    _write(connection, name, staging / file.name)
                    manifest[file.name] = {"run_id": run, "sha256": _sha256(staging / file.name)}
                (staging / MANIFEST).write_text(json.dumps(manifest, indent=2, sort_keys=True) + "\n")
                for file in (*files.values(), folder / MANIFEST):
                    restrict(staging / file.name, readers)
                    (staging / file.name).replace(file)
        except (OSError, duckdb.IOException) as error:
            raise UserError(f"Cannot write to {folder}: {error}. Choose another folder, or make room.") from None
    return list(files.values())


def _chosen(connection: DuckDBPyConnection, tables: Sequence[str]) -> list[str]:
    # The release says what there is: it may be older or newer than this code.
    known = sorted(name for (name,) in connection.sql("show tables").fetchall())
    for name in tables:
        if name not in known:
            cure = [f"Did you mean {near}?" for near in get_close_matches(name, known, n=1)]
            cure.append('`eigenmart sql "show tables"` lists them.')
            raise UserError(f"There is no table {name}. {' '.join(cure)}")
    copied = [name for name, relation in catalog.published().items() if relation.is_copied]
    return list(tables) or [name for name in known if name in copied]


def _read_manifest(folder: Path) -> dict[str, dict[str, object]]:
    path = folder / MANIFEST
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (TypeError, ValueError):
        raise UserError(f"{path} is damaged. Export to an empty folder.") from None


def _require_replaceable(file: Path, manifest: dict[str, dict[str, object]]) -> None:
    if file.exists() and _sha256(file) != manifest.get(file.name, {}).get("sha256"):
        reason = "has been changed since it was exported" if file.name in manifest else "is not from an earlier export"
        raise UserError(f"{file} {reason}, so it stays. Move it, or choose another folder.")


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _write(connection: DuckDBPyConnection, name: str, file: Path) -> None:
    declared = catalog.published().get(name)
    order = ", ".join(map(quote_name, declared.key)) if declared and declared.key else "all"
    rows = connection.sql(f"select * from {quote_name(name)} order by {order}")
    if file.suffix == ".csv":
        as_inert_text(rows).write_csv(str(file), header=True)
    else:
        rows.write_parquet(str(file), compression="zstd")
