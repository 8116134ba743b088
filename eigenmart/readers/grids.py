"""CSV, Parquet and spreadsheets as one thing: a grid of cells, read in batches, with no header assumed."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

import chardet
import fastexcel
import polars as pl

from tasks.files.headers import is_known
from warehouse.errors import UserError

PARQUET = {".parquet", ".pq"}
SPREADSHEET = {".xlsx", ".xlsm", ".xls", ".ods"}
SUFFIXES = {".csv", ".tsv", ".txt"} | PARQUET | SPREADSHEET
SEPARATORS = "\t;|,"
TOP_ROWS = 100
BATCH_CHARACTERS = 32_000_000
BATCH_CELLS = 8_000_000
ENCODING_SAMPLE_BYTES = 4_000_000
MAX_SPREADSHEET_BYTES = 100_000_000


@dataclass(frozen=True)
class Table:
    path: Path
    top: list[list[str]]  # the first rows as text, in which to look for the header
    height: int  # estimated for CSV
    # (rows to skip, width of the header, columns) -> frames of `line` and those columns, named by position
    batches: Callable[[int, int, Sequence[int]], Iterator[pl.DataFrame]]
    separator: str | None = None
    sheet: str | None = None  # only where the workbook has several
    numeric: frozenset[int] = field(default_factory=frozenset)  # columns that are stored as numbers

    @property
    def name(self) -> str:
        return f"{self.path} (sheet {self.sheet})" if self.sheet else str(self.path)

    def at(self, line: int) -> str:
        return f"{self.name}, {'line' if self.separator else 'row'} {line}"


@dataclass(frozen=True)
class Body:
    """The part of a table below its header."""

    table: Table
    skip: int
    header: list[str]

    def batches(self, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        with _reading(self.table.path):
            yield from self.table.batches(self.skip, len(self.header), sorted(set(columns)))

    def texts(self, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        """The text cells of some columns. The top rows come first, since they settle most questions."""
        columns = [column for column in columns if column not in self.table.numeric]
        if not columns:
            return
        rows = enumerate(self.table.top[self.skip :], self.skip + 1)
        cells = [(line, i, row[i]) for line, row in rows for i in columns if i < len(row)]
        yield pl.DataFrame(cells, {"line": pl.Int64, "column": pl.Int64, "cell": pl.String}, orient="row")
        for batch in self.batches(columns):
            yield stack(batch, columns)

    def problem(self, line: int, column: int, what: str) -> UserError:
        return UserError(f"{self.table.at(line)}, column {self.header[column] or column + 1}: {what}")


def stack(batch: pl.DataFrame, columns: Sequence[int]) -> pl.DataFrame:
    """The columns one below the other, as `line`, `column` and `cell`."""
    parts = [batch[str(column)] for column in columns]
    if len({part.dtype for part in parts}) > 1:
        common = pl.Float64 if all(part.dtype.is_numeric() for part in parts) else pl.String
        parts = [part.cast(common) for part in parts]
    return pl.DataFrame(
        {
            "line": pl.concat([batch["line"]] * len(parts), rechunk=True),
            "column": repeat_each(pl.Series(columns, dtype=pl.Int32), batch.height),
            "cell": pl.concat(parts, rechunk=True),
        }
    )


def repeat_each(values: pl.Series, times: int) -> pl.Series:
    if len(values) == 1:
        return values.new_from_index(0, times)
    return values.gather(pl.int_range(len(values) * times, dtype=pl.UInt32, eager=True) // times)


def open_tables(path: Path) -> list[Table]:
    """The file's one table, or one for each visible sheet that holds anything."""
    with _reading(path):
        if not path.is_file():
            raise UserError(f"{path} {'is no file' if path.exists() else 'does not exist'}. Check the path.")
        if path.suffix.lower() in PARQUET:
            return [_open_parquet(path)]
        if path.suffix.lower() in SPREADSHEET:
            return _open_workbook(path)
        return [_open_text(path)]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error}. Check the file and its permissions.") from error
    except UnicodeError as error:
        raise UserError(f"{path} is not text in one encoding. Save it again as UTF-8.") from error
    except (csv.Error, pl.exceptions.PolarsError, fastexcel.FastExcelError) as error:
        raise UserError(
            f"{path} is damaged, or is not what its extension says: {str(error).splitlines()[0][:200]}. "
            "Save it again as CSV, Parquet or xlsx."
        ) from error


def _as_rows(frame: pl.DataFrame) -> list[list[str]]:
    return [["" if cell is None else str(cell).strip() for cell in row] for row in frame.rows()]


def _open_parquet(path: Path) -> Table:
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    schema = scan.collect_schema()
    names, height = schema.names(), scan.select(pl.len()).collect().item()

    def batches(skip: int, width: int, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        chosen = scan.select(pl.nth(column).alias(str(column)) for column in columns)
        step = max(1000, BATCH_CELLS // len(columns))
        for start in range(0, height, step):
            batch = chosen.slice(start, step).collect().with_row_index("line", start + 1)
            yield batch.cast({pl.selectors.categorical() | pl.selectors.enum(): pl.String})

    # Counted as text, the names are the first row. No more rows are needed than show what each column holds.
    top = [names, *_as_rows(scan.head(5).collect())]
    numeric = frozenset(i for i, dtype in enumerate(schema.dtypes()) if dtype.is_numeric())
    return Table(path, top, height, batches, numeric=numeric)


def _open_workbook(path: Path) -> list[Table]:
    if path.stat().st_size > MAX_SPREADSHEET_BYTES:
        raise UserError(
            f"{path} is over the limit of {MAX_SPREADSHEET_BYTES // 10**6} MB for a spreadsheet. "
            "Save it as CSV or Parquet."
        )
    book = fastexcel.read_excel(path)
    grids = {}
    for name in book.sheet_names:
        load = partial(book.load_sheet, name, header_row=None, skip_rows=0)
        sheet = load(dtypes="string")
        if sheet.visible == "visible" and sheet.width:
            pairs = zip(sheet.to_polars(), load(dtypes="float").to_polars(), strict=True)
            grids[name] = pl.DataFrame({str(i): _in_full(*pair) for i, pair in enumerate(pairs)})
    grids = grids or {"": pl.DataFrame()}
    return [_sheet(path, name if len(grids) > 1 else None, grid) for name, grid in grids.items()]


def _in_full(text: pl.Series, number: pl.Series) -> pl.Series:
    """As text, fastexcel rounds numbers to nine decimals, which would ruin the price of a small coin."""
    rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
    return number.cast(pl.String).zip_with(rounded, text)


def _sheet(path: Path, name: str | None, grid: pl.DataFrame) -> Table:
    def batches(skip: int, width: int, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        yield grid.select(map(str, columns)).with_row_index("line", 1).slice(skip)

    return Table(path, _as_rows(grid.head(TOP_ROWS)), grid.height, batches, sheet=name)


def _open_text(path: Path) -> Table:
    with path.open("rb") as file:
        sample = file.read(ENCODING_SAMPLE_BYTES)
    encoding = chardet.detect(sample, max_bytes=ENCODING_SAMPLE_BYTES)["encoding"]
    if encoding is None:
        raise UserError(f"{path} is not text. Unpack it, or save it as .csv, .parquet or .xlsx.")
    encoding = "utf-8" if encoding == "ascii" else encoding  # a long file may hold more than its start does
    with path.open(encoding=encoding) as text:
        lines = list(islice(text, TOP_ROWS))
    splits = {mark: _split(lines, mark) for mark in SEPARATORS if any(mark in line for line in lines)}
    separator = max(splits, key=lambda mark: _fit(splits[mark]), default=",")
    height = path.stat().st_size * len(lines) // len("".join(lines).encode(encoding) or b"\n")
    batches = partial(_text_batches, path, encoding, separator)
    return Table(path, splits.get(separator) or _split(lines, ","), height, batches, separator)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows]


def _fit(rows: list[list[str]]) -> tuple[int, int]:
    """The right separator brings out known column names or, failing that, rows of one width."""
    rows = [row for row in rows if len(row) > 1]
    known = (sum(is_known(cell) for cell in row if not cell[:1].isdigit()) for row in rows)
    return max(known, default=0), max(Counter(map(len, rows)).values(), default=0)


def _text_batches(
    path: Path, encoding: str, separator: str, skip: int, width: int, columns: Sequence[int]
) -> Iterator[pl.DataFrame]:
    line = skip + 1
    with path.open(encoding=encoding) as file:
        deque(islice(csv.reader(file, delimiter=separator, skipinitialspace=True), skip), maxlen=0)
        while text := file.read(BATCH_CHARACTERS) + file.readline():
            while text.count('"') % 2 and (more := file.readline()) and len(text) < BATCH_CHARACTERS * 1.001:
                text += more
            batch = pl.read_csv(
                _with_plain_quoting(text, separator, path, line).encode(),
                has_header=False,
                separator=separator,
                schema={str(column): pl.String for column in range(width + 1)},
                truncate_ragged_lines=True,
                missing_columns="insert",
                extra_columns="ignore",
                raise_if_empty=False,
            ).with_row_index("line", line)
            _refuse_long_rows(batch, path, width)
            line += batch.height
            yield batch[["line", *map(str, columns)]]


def _with_plain_quoting(text: str, separator: str, path: Path, line: int) -> str:
    """polars takes quotes only around a whole cell. The csv module also takes `a, "b"` and `12" pipe`."""
    inside = f'[^{separator}\n"]'
    if text.count('"') % 2 == 0 and not re.search(f'"(?<={inside}")(?={inside})', text):
        return text
    plain = io.StringIO()
    writer = csv.writer(plain, delimiter=separator, lineterminator="\n")
    try:
        for row in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True):
            writer.writerow(row)
            line += 1
    except csv.Error as error:
        raise UserError(f"{path}, line {line} has a quotation mark out of place. Remove it.") from error
    return plain.getvalue()


def _refuse_long_rows(batch: pl.DataFrame, path: Path, width: int) -> None:
    """One separator too many moves every later cell under the wrong name."""
    extra = batch[str(width)]
    if extra.null_count() == len(extra):
        return
    is_comment = pl.col("0").str.starts_with("#").fill_null(False)
    long = batch.filter(extra.str.strip_chars() != "", ~is_comment)
    if long.height:
        raise UserError(
            f"{path}, line {long['line'][0]} has more cells than the header's {width}. "
            "Put quotes around a value that holds the separator, or give the extra column a name."
        )
