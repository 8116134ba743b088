"""CSV, Parquet and spreadsheets as one thing: a grid of cells, read in batches, with no header assumed."""

import csv
import io
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import islice
from pathlib import Path

import chardet
import fastexcel
import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.archives import DAMAGE, File, plain_name, unpack
from eigenmart.readers.headers import is_known
from eigenmart.readers.limits import refuse_many_columns
from eigenmart.readers.other_formats import other_format

PARQUET = {".parquet", ".pq"}
SPREADSHEET = {".xlsx", ".xlsm", ".xls", ".ods"}
SUFFIXES = {".csv", ".tsv", ".txt"} | PARQUET | SPREADSHEET
SEPARATORS = "\t;|,"
TOP_ROWS = 100
BATCH_CHARACTERS = 32_000_000
BATCH_CELLS = 8_000_000
ENCODING_SAMPLE_BYTES = 4_000_000
# The code pages of Central Europe, Thailand and DOS are left out. They have a letter where Windows-1252 has the pound
# sign, and would win on a small file.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258", "koi8-r", "mac-roman"),
    *("iso8859-1", "iso8859-3", "iso8859-14", "iso8859-15"),
    *("gb18030", "big5hkscs", "cp932", "euc-jp", "cp949", "euc-kr"),
)
MAX_SPREADSHEET_BYTES = 100_000_000
TAIL_BYTES = 200_000
# A formula's failures, by fastexcel's name for each. #N/A is not among them: it means no value.
ERROR_CELLS = {
    "Ref": "#REF!", "Div0": "#DIV/0!", "Value": "#VALUE!", "Name": "#NAME?", "Num": "#NUM!", "Null": "#NULL!",
    "GettingData": "#GETTING_DATA",
}  # fmt: skip


@dataclass(frozen=True)
class Grid:
    path: Path
    top: list[list[str]]  # the first rows as text, in which to look for the header
    height: int  # estimated for CSV
    # (rows to skip, width of the header, columns) -> frames of `line` and those columns, named by position
    batches: Callable[[int, int, Sequence[int]], Iterator[pl.DataFrame]]
    separator: str | None = None
    sheet: str | None = None  # only where the workbook has several
    numeric: frozenset[int] = field(default_factory=frozenset)  # columns that are stored as numbers
    is_typed: bool = False  # the first row holds the names, and the columns have types, as in Parquet
    tail: bytes = b""  # the end of a plain text file, which has no checksum to show that it is whole

    @property
    def name(self) -> str:
        return f"{self.path} (sheet {self.sheet})" if self.sheet else str(self.path)

    @property
    def word_for_line(self) -> str:
        return "line" if self.separator else "row"

    def at(self, line: int) -> str:
        return f"{self.name}, {self.word_for_line} {line}"


@dataclass(frozen=True)
class Body:
    """The part of a table below its header."""

    grid: Grid
    skip: int
    header: list[str]

    def batches(self, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        with reading(self.grid.path):
            yield from self.grid.batches(self.skip, len(self.header), sorted(set(columns)))

    def texts(self, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        """The text cells of some columns. The top rows come first, since they settle most questions."""
        columns = [column for column in columns if column not in self.grid.numeric]
        if not columns:
            return
        rows = enumerate(self.grid.top[self.skip :], self.skip + 1)
        cells = [(line, i, row[i]) for line, row in rows for i in columns if i < len(row)]
        yield pl.DataFrame(cells, {"line": pl.Int64, "column": pl.Int64, "cell": pl.String}, orient="row")
        for batch in self.batches(columns):
            yield stack(batch, columns)

    def refuse_error_cells(self, lines: pl.Series, cells: pl.Series, column: int) -> None:
        """For a column of text, where #REF! would pass for a name."""
        may_have_one = cells.dtype == pl.String and cells.str.starts_with("#").any()
        if may_have_one and (is_error := cells.is_in(list(ERROR_CELLS.values()))).any():
            what = f"{cells.filter(is_error)[0]!r} is a formula's error. Correct the cell."
            raise self.problem(lines.filter(is_error)[0], column, what)

    def problem(self, line: int, column: int, what: str) -> UserError:
        return UserError(f"{self.grid.at(line)}, column {self.header[column] or column + 1}: {what}")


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


def open_grids(path: Path) -> list[Grid]:
    """The tables of a file, or of all the files in an archive."""
    with reading(path):
        files = list(unpack(path))
        # An archive may describe its tables in a PDF or JSON file beside them.
        tables = [file for file in files if not other_format(file)]
        return [grid for file in tables or files for grid in grids_in(file)]


def grids_in(file: File) -> list[Grid]:
    """The file's one table, or one for each visible sheet that holds anything."""
    suffix = plain_name(file.path).suffix.lower()
    with reading(file.path):
        if refusal := other_format(file):
            raise refusal
        if suffix in PARQUET:
            return [_typed(file.path, pl.scan_parquet(file.source, glob=False, hive_partitioning=False))]
        return _open_workbook(file) if suffix in SPREADSHEET else [_open_text(file)]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns what the libraries raise into a message that names the file."""
    try:
        yield
    except DAMAGE as error:
        raise UserError(f"{path} cannot be unpacked: {error}. Fetch it again, or unpack it yourself.") from error
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error}. Check the file and its permissions.") from error
    except UnicodeError as error:
        raise UserError(f"{path} is not text in one encoding. Save it again as UTF-8.") from error
    except (csv.Error, pl.exceptions.PolarsError, pl.exceptions.PanicException, fastexcel.FastExcelError) as error:
        raise UserError(
            f"{path} is damaged, or is not what its extension says: {str(error).splitlines()[0][:200]}. "
            "Save it again as CSV, Parquet or xlsx."
        ) from error


def _as_rows(frame: pl.DataFrame) -> list[list[str]]:
    return [["" if cell is None else str(cell).strip() for cell in row] for row in frame.rows()]


def open_frame(name: str, frame: pl.DataFrame) -> Grid:
    """A table that is in memory already, read as a Parquet file of that name would be."""
    with reading(Path(name)):
        return _typed(Path(name), frame.lazy())


def _typed(path: Path, scan: pl.LazyFrame) -> Grid:
    schema = scan.collect_schema()
    refuse_many_columns(len(schema), path)
    names, height = schema.names(), scan.select(pl.len()).collect().item()

    def batches(skip: int, width: int, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        chosen = scan.select(pl.nth(column).alias(str(column)) for column in columns)
        step = max(1000, BATCH_CELLS // len(columns))
        for start in range(0, height, step):
            batch = chosen.slice(start, step).collect().with_row_index("line", start + 1)
            # Parquet has no checksums by default, so damage can show as a year that Python cannot hold.
            days = batch.select(pl.selectors.date() | pl.selectors.datetime()).cast(pl.Date)
            if not all(column.is_between(date.min, date.max).all() for column in days):
                raise pl.exceptions.ComputeError("it has dates beyond the years 1 to 9999")
            yield batch.cast({pl.selectors.categorical() | pl.selectors.enum(): pl.String})

    # Counted as text, the names are the first row. No more rows are needed than show what each column holds.
    top = [names, *_as_rows(scan.head(5).collect())]
    numeric = frozenset(i for i, dtype in enumerate(schema.dtypes()) if dtype.is_numeric())
    return Grid(path, top, height, batches, numeric=numeric, is_typed=True)


def _open_workbook(file: File) -> list[Grid]:
    path = file.path
    if file.size > MAX_SPREADSHEET_BYTES:
        raise UserError(
            f"{path} is over the limit of {MAX_SPREADSHEET_BYTES // 10**6} MB for a spreadsheet. "
            "Save it as CSV or Parquet."
        )
    book = fastexcel.read_excel(file.source)
    grids = {}
    for name in book.sheet_names:
        load = partial(book.load_sheet, name, header_row=None, skip_rows=0)
        sheet = load(dtypes="string")
        if sheet.visible == "visible" and sheet.width:
            pairs = zip(_with_error_cells(sheet), load(dtypes="float").to_polars(), strict=True)
            grids[name] = pl.DataFrame({str(i): _in_full(*pair) for i, pair in enumerate(pairs)})
    grids = grids or {"": pl.DataFrame()}
    return [_sheet(path, name if len(grids) > 1 else None, grid) for name, grid in grids.items()]


def _with_error_cells(sheet: fastexcel.ExcelSheet) -> list[pl.Series]:
    """The columns as text, with #REF! where fastexcel has an empty cell."""
    batch, failed = sheet.to_arrow_with_errors()
    columns = pl.DataFrame(batch).get_columns()
    errors = defaultdict(list)
    for cell in failed.errors if failed else []:
        if (name := re.search(r"Error\((\w+)\)", cell.detail)) and name[1] in ERROR_CELLS:
            row, column = cell.offset_position
            errors[column, ERROR_CELLS[name[1]]].append(row)
    for (column, text), rows in errors.items():
        columns[column].scatter(rows, text)
    return columns


def _in_full(text: pl.Series, number: pl.Series) -> pl.Series:
    """As text, fastexcel rounds numbers to nine decimals, which would ruin the price of a small coin."""
    rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
    return number.cast(pl.String).zip_with(rounded, text)


def _sheet(path: Path, name: str | None, grid: pl.DataFrame) -> Grid:
    def batches(skip: int, width: int, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        yield grid.select(map(str, columns)).with_row_index("line", 1).slice(skip)

    return Grid(path, _as_rows(grid.head(TOP_ROWS)), grid.height, batches, sheet=name)


def _open_text(file: File) -> Grid:
    path, tail = file.path, b""
    with file.open() as stream:
        sample = stream.read(ENCODING_SAMPLE_BYTES)
        if not file.is_packed:
            stream.seek(max(0, file.size - TAIL_BYTES))
            tail = stream.read()
    encoding = chardet.detect(sample, max_bytes=ENCODING_SAMPLE_BYTES, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise UserError(f"{path} is not text. Unpack it, or save it as .csv, .parquet or .xlsx.")
    encoding = "utf-8" if encoding == "ascii" else encoding  # a long file may hold more than its start does
    with io.TextIOWrapper(file.open(), encoding) as text:
        lines = list(islice(text, TOP_ROWS))
    refuse_many_columns(1 + max((line.count(mark) for line in lines for mark in SEPARATORS), default=0), path)
    splits = {mark: _split(lines, mark) for mark in SEPARATORS if any(mark in line for line in lines)}
    separator = max(splits, key=lambda mark: _fit(splits[mark]), default=",")
    height = file.size * len(lines) // len("".join(lines).encode(encoding) or b"\n")
    batches = partial(_text_batches, file, encoding, separator)
    return Grid(path, splits.get(separator) or _split(lines, ","), height, batches, separator, tail=tail)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows]


def _fit(rows: list[list[str]]) -> tuple[int, int]:
    """The right separator brings out known column names or, failing that, rows of one width."""
    rows = [row for row in rows if len(row) > 1]
    known = (sum(is_known(cell) for cell in row if not cell[:1].isdigit()) for row in rows)
    return max(known, default=0), max(Counter(map(len, rows)).values(), default=0)


def _text_batches(
    source: File, encoding: str, separator: str, skip: int, width: int, columns: Sequence[int]
) -> Iterator[pl.DataFrame]:
    path, line = source.path, skip + 1
    with io.TextIOWrapper(source.open(), encoding) as file:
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
    text, inside = _without_padded_quotes(text, separator), f'[^{separator}\n"]'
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


def _without_padded_quotes(text: str, separator: str) -> str:
    """Neither polars nor the csv module takes a space after a closing quote."""
    padding, end = "[ ]" if separator == "\t" else "[ \t]", f"(?=[{separator}\n]|\\Z)"
    if not re.search(f'"{padding}+{end}', text):
        return text
    # Every quoted cell is matched whole, so that a quote and a space inside a cell stay as they are.
    return re.sub(f'(?<![^{separator}\n]) *("(?:[^"]|"")*+"){padding}*{end}', r"\1", text)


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
