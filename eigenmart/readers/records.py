"""Small tables with a symbol on each row: what members, sectors, holdings and overrides share."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path
from typing import Self

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.column_map import find_roles, relabel_all
from eigenmart.readers.column_setting import PLAIN_COLUMNS, ColumnSetting
from eigenmart.readers.dates import DateOrder, find_order, not_a_date, to_dates
from eigenmart.readers.grids import Body, Grid, open_grids
from eigenmart.readers.headers import Names, candidates, choose
from eigenmart.readers.limits import count_sampled, refuse_many_symbols
from eigenmart.readers.numbers import NO_VALUE
from eigenmart.readers.symbols import TOTAL, to_symbols
from eigenmart.words import some

MAX_ROWS = 5_000_000
# A sentence or a "Source: ..." where a symbol belongs.
REMARK = r"^\S+: |\s\p{Ll}+\s.*\s"
# The two joiners are part of the spelling in some scripts.
_INVISIBLE = r"[\p{Cc}\p{Cf}--[\s\u200c\u200d]]"


# A reader tells `note` what every run should repeat, and `describe` how it understood the file.
Listener = Callable[[str], None]


def ignore(text: str) -> None:
    """The listener for a caller that does not listen."""


def describe_columns(header: list[str], roles: Mapping[str, int]) -> str:
    """Returns a sentence such as `Columns: Ticker as symbol, sector.`"""
    named = [
        (header[column] or f"column {column + 1}", role) for role, column in sorted(roles.items(), key=itemgetter(1))
    ]
    return (
        f"Columns: {', '.join(role if name.lower() == role.lower() else f'{name} as {role}' for name, role in named)}."
    )


@dataclass(frozen=True)
class Records:
    body: Body
    roles: dict[str, int]
    rows: pl.DataFrame  # line, symbol, and every column of the file under its position

    def describe_to(self, describe: Listener) -> None:
        """Says which header plays which role, and which columns are not used."""
        header = self.body.header
        describe(describe_columns(header, self.roles))
        if unused := [name for column, name in enumerate(header) if name and column not in self.roles.values()]:
            describe(f"Not used: {some(unused, 12)}.")

    def where(self, keep: pl.Series) -> Self:
        return replace(self, rows=self.rows.filter(keep))

    def text(self, role: str) -> pl.Series:
        """Null for an empty cell, and throughout when the file has no such column."""
        if role not in self.roles:
            return pl.Series(role, dtype=pl.String).clear(self.rows.height)
        text = plain_text(self.rows[str(self.roles[role])])
        self.body.refuse_error_cells(self.rows["line"], text, self.roles[role])
        return text.alias(role)

    def symbols(self, role: str) -> pl.Series:
        symbols = to_symbols(self.rows[str(self.roles[role])])
        self.body.refuse_error_cells(self.rows["line"], symbols, self.roles[role])
        return symbols

    def dates(self, roles: list[str], setting: DateOrder | None, blanks: tuple[str, ...] = ()) -> list[pl.Series]:
        """One series for each role. All of them share one order of day and month."""
        order = find_order(self.body, [self.roles[role] for role in roles if role in self.roles], setting)
        columns = []
        for role in roles:
            text = self.text(role)
            days, _ = to_dates(text, order)
            is_bad = days.is_null() & ~text.str.to_lowercase().is_in([*NO_VALUE, *blanks])
            if is_bad.any():
                self.refuse(is_bad, role, not_a_date(text.filter(is_bad)[0], order))
            columns.append(days.alias(role))
        return columns

    def refuse(self, is_bad: pl.Series, role: str, what: str) -> None:
        if is_bad.any():
            raise self.body.problem(self.rows["line"].filter(is_bad)[0], self.roles[role], what)

    def refuse_unnamed(self) -> None:
        self.refuse(self.symbols("symbol").is_null(), "symbol", "the symbol is missing. Fill it in, or delete the row.")


def plain_text(cells: pl.Series) -> pl.Series:
    """Returns each cell's text without surrounding spaces or invisible characters, or null for an empty cell.

    Unicode can store é as one character or as two, so the text is normalised to NFC to make both spellings equal.
    """
    if not cells.count():
        return cells.cast(pl.String)
    text = cells.cast(pl.String).str.replace_all(_INVISIBLE, "").str.replace_all("\xa0", " ").str.normalize("NFC")
    return text.str.strip_chars().replace("", None)


def read_records(path: Path, names: Names, *needed: tuple[str, ...], setting: ColumnSetting) -> Records:
    """The rows under the first header that has a symbol and one role from each of the `needed` groups."""
    grids, groups = open_grids(path), [("symbol",), *needed]
    tables = relabel_all(grids, setting, names, str(path))
    body = find_body([table.grid for table in tables], names, groups)
    for table in tables:
        if body and table.grid is body.grid:
            body = table.as_written(body)
            roles = choose(find_roles(body.header, setting.columns, names), body.header, body.grid.name, setting)
            if not _missing(roles, groups):
                return to_records(body, roles)
    if len(tables) == 1 and (body := tables[0].without_header()) and not _missing(tables[0].positions, groups):
        return to_records(body, tables[0].positions)
    raise no_header(path, grids, names, groups, setting)


def _missing(roles: Collection[str], groups: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    return [group for group in groups if set(group).isdisjoint(roles)]


def find_body(grids: list[Grid], names: Names, groups: list[tuple[str, ...]]) -> Body | None:
    found = [body for grid in grids if (body := _find_body(grid, names, groups))]
    if len(found) > 1:
        raise on_two_sheets(found[0].grid, found[1].grid)
    return found[0] if found else None


def on_two_sheets(one: Grid, other: Grid) -> UserError:
    return UserError(
        f"{one.path} has such a table on both {one.sheet or one.path} and {other.sheet or other.path}. "
        "Save the right sheet as a file of its own."
    )


def refuse_too_many_rows(grid: Grid) -> None:
    if grid.height > MAX_ROWS:
        raise UserError(f"{grid.path} is over the limit of {MAX_ROWS:,} rows. Check that it is the right file.")


def to_records(body: Body, roles: dict[str, int]) -> Records:
    """Without empty rows, repeated headers, totals and remarks."""
    refuse_too_many_rows(body.grid)
    columns = [str(column) for column in range(len(body.header))]
    empty = pl.DataFrame(schema={"line": pl.UInt32, **dict.fromkeys(columns, pl.String)})
    rows = pl.concat(list(body.batches(range(len(columns)))) or [empty])
    refuse_many_symbols(count_sampled(rows[str(roles["symbol"])]), body.grid.name)
    rows = rows.with_columns(symbol=to_symbols(rows[str(roles["symbol"])]))

    symbol, texts = pl.col("symbol"), pl.selectors.string() - pl.selectors.by_name("symbol")
    others = [pl.col(str(column)).cast(pl.String) for column in roles.values() if column != roles["symbol"]]
    says_nothing = pl.all_horizontal(True, *(cell.str.strip_chars().fill_null("") == "" for cell in others))
    is_stray = (
        (says_nothing & symbol.str.contains(REMARK).fill_null(True))
        | (symbol == body.header[roles["symbol"]])
        | symbol.str.contains(TOTAL)
        | (symbol.is_null() & pl.any_horizontal(pl.lit(False), texts.str.contains(TOTAL)))
        | pl.col("0").cast(pl.String).str.contains("^```|^# ")
    )
    return Records(body, roles, rows.filter(~is_stray.fill_null(False)))


def _find_body(grid: Grid, names: Names, groups: list[tuple[str, ...]]) -> Body | None:
    for i, row in enumerate(grid.top):
        if not _missing(candidates(row, names), groups):
            return Body(grid, i + 1, row)
    return None


def no_header(
    path: Path, grids: list[Grid], names: Names, groups: list[tuple[str, ...]], setting: ColumnSetting = PLAIN_COLUMNS
) -> UserError:
    """Returns the refusal of a file in which no row has a role from each of the `groups`."""
    rows = [row for grid in grids for row in grid.top if any(row)]
    if not rows:
        wanted = ", ".join(" or ".join(group) for group in groups)
        return UserError(f"{path} is empty. It needs a header with the columns {wanted}.")
    # Where no name is known, the header is more likely the first full row than a title above it.
    header = max(rows, key=lambda row: (len(find_roles(row, setting.columns, names)), sum(map(bool, row))))
    missing = _missing(find_roles(header, setting.columns, names), groups) or groups[:1]
    choices = "".join(
        f" In place of {group[0]}, write {' or '.join(group[1:])} if that is what the column holds."
        for group in missing
        if len(group) > 1
    )
    return UserError(
        f"{path} has no {' or '.join(missing[0])} column among {', '.join(header)[:120]!r}. "
        f"Add or rename columns, or {setting.advice(**{group[0]: '...' for group in missing})} "
        f"with your file's header in place of the dots.{choices}"
    )


def refuse_disagreement(records: Records, rows: pl.DataFrame, key: list[str], column: str) -> None:
    versions = rows.unique([*key, column], keep="first").filter(pl.len().over(key) > 1).sort(*key, "line")
    if versions.height:
        one, other = versions.head(2).rows(named=True)
        nothing = "exclude" if column == "close" else "none"
        raise UserError(
            f"{records.body.grid.at(one['line'])} and {other['line']} disagree on the {column} of "
            f"{' on '.join(str(one[name]) for name in key)}: {one[column] or nothing} and "
            f"{other[column] or nothing}. Delete one of them."
        )
