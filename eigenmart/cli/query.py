"""Runs one read-only query on the last release and prints the answer."""

import csv
import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, Literal

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation, StatementType

from warehouse.errors import UserError
from warehouse.releases import open_release
from warehouse.spreadsheets import as_inert_text

TABLE_ROWS = 200
_NUMBER_TYPE = re.compile(r"u?(tiny|small|big|huge)int|u?integer|float|double|decimal")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def print_query(home: Path, query: str, output: Literal["table", "csv", "json"]) -> None:
    """CSV and JSON hold every row at full precision. A table is for reading: rounded, and cut at `TABLE_ROWS`."""
    with open_release(home) as connection:
        try:
            _sandbox(connection)
            _require_one_read(connection, query)
            rows = connection.sql(_without_ending(query))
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


def _sandbox(connection: DuckDBPyConnection) -> None:
    """A read-only connection alone still reads and writes other files."""
    if connection.sql("select current_setting('lock_configuration')").fetchall() != [(True,)]:
        connection.execute("set enable_progress_bar = false")
        connection.execute("set enable_external_access = false")
        connection.execute("set lock_configuration = true")


def _require_one_read(connection: DuckDBPyConnection, query: str) -> None:
    """The sandbox leaves the release's own file open to COPY, so only queries may run."""
    statements = connection.extract_statements(re.sub(r"(?i)^\s*explain\s+(analyze\s+)?", " ", query))
    if len(statements) != 1:
        raise UserError(f"Give one query, not {len(statements)}. `show tables` lists what there is to read.")
    statement = statements[0]
    # A PIVOT counts as several statements, also inside a COPY.
    is_pivot = statement.type == StatementType.MULTI and not re.search(r"(?i)\b(copy|create)\b", query)
    if statement.type != StatementType.SELECT and not is_pivot:
        raise UserError("The warehouse is read-only: give a SELECT, PIVOT, DESCRIBE, SHOW, SUMMARIZE or EXPLAIN.")


def _without_ending(query: str) -> str:
    """DuckDB cannot select from a query that has a comment after its semicolon."""
    text = query.encode()
    for start, kind in reversed(duckdb.tokenize(query)):
        if kind != duckdb.token_type.comment and not text.startswith(b";", start):
            break
        text = text[:start]
    return text.decode()


def _streamed(connection: DuckDBPyConnection, rows: DuckDBPyRelation) -> Iterator[tuple[Any, ...]]:
    """Fetches the first row at once, so that a failing query prints nothing, not even a header."""
    # Not rows.iter_rows(), which first holds the whole answer in memory.
    stream = iter(connection.execute(rows.sql_query()).fetchone, None)
    return chain(list(islice(stream, 1)), stream)


class _UnixLines:
    """With `lineterminator="\\n"`, csv would leave a carriage return unquoted, where it starts a new row."""

    def write(self, line: str) -> None:
        sys.stdout.write(line.removesuffix("\r\n") + "\n")


def _print_csv(connection: DuckDBPyConnection, rows: DuckDBPyRelation) -> None:
    text = as_inert_text(rows)
    csv.writer(_UnixLines()).writerows(chain([text.columns], _streamed(connection, text)))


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
    kinds = [kind.id for kind in rows.types]
    values = [f"#{n}" if kind in ("float", "double") else f"#{n}::varchar" for n, kind in enumerate(kinds, start=1)]
    fetched = rows.project(", ".join(values)).limit(TABLE_ROWS + 1).fetchall()
    header, *body = [[_cell(value) for value in row] for row in [rows.columns, *fetched[:TABLE_ROWS]]]
    lines = _as_grid(header, body, [bool(_NUMBER_TYPE.fullmatch(kind)) for kind in kinds])
    if body and sys.stdout.isatty() and max(map(len, lines)) > shutil.get_terminal_size().columns:
        lines = _as_records(header, body)
    print("\n".join(lines))
    if len(fetched) > TABLE_ROWS:
        print(f"Only the first {TABLE_ROWS} rows are shown. --format csv or json gives them all.")
    elif not fetched:
        print("No rows.")


def _cell(value: str | float | None) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, float):
        return f"{value:.2f}".rstrip("0").rstrip(".") if 1e4 <= abs(value) < 1e15 else f"{value:.6g}"
    return _CONTROL_CHARACTER.sub(lambda found: repr(found[0])[1:-1], value)


def _as_grid(header: list[str], body: list[list[str]], is_number: list[bool]) -> list[str]:
    lines = [line for row in body for line in zip_longest(*(cell.split("\n") for cell in row), fillvalue="")]
    widths = [max(map(len, column)) for column in zip(header, *lines, strict=True)]
    return [
        "  ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(line, widths, is_number, strict=True)
        ).rstrip()
        for line in [header, ["-" * width for width in widths], *lines]
    ]


def _as_records(header: list[str], body: list[list[str]]) -> list[str]:
    """One line for each value, where a row would not fit across the terminal."""
    width = max(map(len, header))
    lines = []
    for number, row in enumerate(body, start=1):
        lines.append(f"-- row {number}")
        lines += [f"{name.ljust(width)}  {cell}" for name, cell in zip(header, row, strict=True)]
    return lines
