"""Runs one read-only query on the last release and prints the answer."""

import csv
import json
import os
import re
import sys
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from eigenmart.errors import UserError
from eigenmart.warehouse.older_releases import open_in_this_format
from eigenmart.warehouse.read_only import require_one_read, sandbox, without_ending
from eigenmart.warehouse.spreadsheets import as_inert_text

TABLE_ROWS = 200
_NUMBER_TYPE = re.compile(r"u?(tiny|small|big|huge)int|u?integer|float|double|decimal")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def print_query(home: Path, query: str, output: Literal["table", "csv", "json"]) -> None:
    """CSV and JSON hold every row at full precision. A table is for reading: rounded, and cut at `TABLE_ROWS`."""
    with open_in_this_format(home) as connection:
        try:
            sandbox(connection)
            require_one_read(connection, query)
            rows = connection.sql(without_ending(query))
            if output == "table":
                _print_table(rows)
            elif output == "csv":
                _print_csv(connection, rows)
            else:
                _print_json(connection, rows)
            sys.stdout.flush()
        except duckdb.PermissionException:
            raise UserError("A query reads only the warehouse. To join other files, open it in DuckDB.") from None
        except duckdb.Error as error:
            raise UserError(str(error).strip()) from None
        except BrokenPipeError:
            # The reader has had enough. Without this, Python complains when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _streamed(connection: DuckDBPyConnection, rows: DuckDBPyRelation) -> Iterator[tuple[Any, ...]]:
    """Fetches the first row at once, so that a failing query prints nothing, not even a header."""
    # Not rows.iter_rows(), which first holds the whole answer in memory.
    stream = iter(connection.execute(rows.sql_query()).fetchone, None)
    return chain(list(islice(stream, 1)), stream)


class UnixLines:
    """With `lineterminator="\\n"`, csv would leave a carriage return unquoted, where it starts a new row."""

    def write(self, line: str) -> None:
        sys.stdout.write(line.removesuffix("\r\n") + "\n")


def _print_csv(connection: DuckDBPyConnection, rows: DuckDBPyRelation) -> None:
    text = as_inert_text(rows)
    csv.writer(UnixLines()).writerows(chain([text.columns], _streamed(connection, text)))


def _print_json(connection: DuckDBPyConnection, rows: DuckDBPyRelation) -> None:
    objects = _streamed(connection, rows.project("to_json(struct_pack(*columns(*)))"))
    sys.stdout.write("[")
    sys.stdout.writelines((",\n" if n else "\n") + _strict_json(text) for n, (text,) in enumerate(objects))
    sys.stdout.write("\n]\n")


def _strict_json(text: str) -> str:
    """JSON has no NaN or infinity, but DuckDB writes them."""
    if "NaN" not in text and "Infinity" not in text:
        return text
    return json.dumps(json.loads(text, parse_constant=lambda _: None), ensure_ascii=False, separators=(",", ":"))


def _print_table(rows: DuckDBPyRelation) -> None:
    from eigenmart.cli.terminal import print_grid  # CSV and JSON do not wait for rich

    kinds = [kind.id for kind in rows.types]
    values = [f"#{n}" if kind in ("float", "double") else f"#{n}::varchar" for n, kind in enumerate(kinds, start=1)]
    fetched = rows.project(", ".join(values)).limit(TABLE_ROWS + 1).fetchall()
    header, *body = [[_cell(value) for value in row] for row in [rows.columns, *fetched[:TABLE_ROWS]]]
    print_grid(header, body, [bool(_NUMBER_TYPE.fullmatch(kind)) for kind in kinds])
    if len(fetched) > TABLE_ROWS:
        print(f"Only the first {TABLE_ROWS} rows are shown. --format csv or json gives them all.")
    elif not fetched:
        print("No rows.")


def _cell(value: str | float | None) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, float):
        return f"{value:.2f}".rstrip("0").rstrip(".") if 1e4 <= abs(value) < 1e15 else f"{value:.6g}"
    return printable(value)


def printable(text: str) -> str:
    return _CONTROL_CHARACTER.sub(lambda found: repr(found[0])[1:-1], text)
