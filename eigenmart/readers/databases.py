"""The rows of a query in a DuckDB file or in PostgreSQL. Both are opened to read only."""

import os
from itertools import chain
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa

from eigenmart.errors import TransientError, UserError
from eigenmart.readers.scratch import ROWS_PER_PART, Scratch
from eigenmart.warehouse.postgres_login import connect, server_words
from eigenmart.warehouse.quoting import quote_name, quote_text
from eigenmart.warehouse.read_only import without_ending


def select_all(table: str) -> str:
    """`table` may start with its schema. It is a name, never SQL."""
    return f"select * from {'.'.join(map(quote_name, table.split('.')))}"


def query_duckdb(path: Path, query: str, max_rows: int, scratch: Scratch) -> pl.DataFrame:
    if not path.is_file():
        raise UserError(f"{path} does not exist. Check `database` in `prices`.")
    query = without_ending(query)
    try:
        # By default DuckDB would spill into the current folder, which is often the home.
        with duckdb.connect(
            config={"autoinstall_known_extensions": False, "temp_directory": scratch.spill_folder()}
        ) as connection:
            connection.execute(f"attach {quote_text(str(path))} as source (type duckdb, read_only)")
            connection.execute("use source; set TimeZone = 'UTC'; set enable_progress_bar = false")
            [(n_rows,)] = connection.sql(_count(query, max_rows)).fetchall()
            _refuse_too_many(n_rows, max_rows, str(path))
            return _read(connection.sql(_rows(query)).to_arrow_reader(ROWS_PER_PART), scratch)
    except (duckdb.Error, OSError) as error:  # pyarrow raises one that comes midway
        if "Conflicting lock" in str(error):
            raise TransientError(f"Another program is writing to {path}. Close it there, and run again.") from None
        said = " ".join(str(error).split("\n\n")[0].split())
        raise UserError(f"The prices in {path} cannot be read. DuckDB said: {said}") from None


def query_postgres(url_env: str, query: str, max_rows: int, scratch: Scratch) -> pl.DataFrame:
    if not (url := os.environ.get(url_env)):
        raise UserError(f"Set the environment variable {url_env} to the URL of the prices' PostgreSQL database.")
    query, where = without_ending(query), f"the database in {url_env}"
    connection = connect(url, where)
    try:
        with connection, connection.cursor() as cursor:
            cursor.execute("set transaction isolation level repeatable read, read only")
            cursor.execute("set local client_encoding = 'UTF8'")
            cursor.execute(_count(query, max_rows))
            _refuse_too_many(cursor.fetchall()[0][0], max_rows, where)
            cursor.execute(_rows(query))
            return _read(cursor.fetch_record_batch(), scratch)
    except (connection.Error, OSError) as error:
        raise UserError(f"The prices in {where} cannot be read. PostgreSQL said: {server_words(str(error))}.") from None


def _rows(query: str) -> str:
    return f"select * from (\n{query}\n) as prices"


def _count(query: str, max_rows: int) -> str:
    return f"select count(*) from (select 1 from (\n{query}\n) as prices limit {max_rows + 1}) as first_rows"


def _refuse_too_many(n_rows: int, max_rows: int, where: str) -> None:
    if n_rows > max_rows:
        raise UserError(f"The prices in {where} are over the limit of {max_rows:,} rows. Select fewer with `query`.")


def _read(batches: pa.RecordBatchReader, scratch: Scratch) -> pl.DataFrame:
    return scratch.joined(map(_to_frame, chain([batches.schema.empty_table()], batches)))


def _to_frame(table: pa.Table | pa.RecordBatch) -> pl.DataFrame:
    """PostgreSQL's numeric arrives as text, in which 77.900 would be ambiguous."""
    columns = []
    for field, column in zip(table.schema, table.columns, strict=True):
        is_numeric = (field.metadata or {}).get(b"ADBC:postgresql:typname") == b"numeric"
        if isinstance(field.type, pa.BaseExtensionType):
            column = column.cast(field.type.storage_type)
        columns.append(column.cast(pa.float64()) if is_numeric or pa.types.is_decimal(field.type) else column)
    return pl.DataFrame(pa.table(columns, names=table.column_names))
