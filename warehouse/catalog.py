"""Reads the declarations in `sql/`, the one source of every table, view and comment.

A declaration is a `create table` or `create view name (columns) as` statement with one column a line.
The comment above it describes the relation, and the comment after a column describes that column.
`sql/tables` holds the versioned tables, `sql/logs` the append-only ones, and `sql/views` the views.
"""

import re
from dataclasses import dataclass, replace
from functools import cache

from eigenmart.warehouse.parsing import references
from eigenmart.warehouse.sql_files import read_sql, sql_names

# Columns that mean the same everywhere need no comment of their own.
COMMON_COMMENTS = {
    "universe": "Name of the universe in eigenmart.toml.",
    "run_id": "Number of the run: 1, 2, ...",
    "symbol": "Ticker, as the price source spells it.",
    "date": "Trading day whose close the row describes.",
    "study": "'returns' for the members' returns, or '<symbol>:<families>' for an indicator study.",
    "variable": "A symbol in the returns study, an indicator in an indicator study.",
    "strategy": "Name of the strategy.",
    "signal": "Name of a signal, or of a built-in feature such as 'momentum_21'.",
    "basket": "'all' for every member, or the name of a sector or of a basket in the settings.",
}

_DECLARATION = re.compile(
    r"(?P<comment>(?:^--.*\n)+)create (?:table|view) (?P<name>\w+) \(\n(?P<columns>(?:    .*\n)+)\)"
    r"(?: as\n(?P<query>(?s:.*?)))?;$",
    re.MULTILINE,
)
_COLUMN = re.compile(r"    (?P<name>\w+)(?: (?P<type>\w+))?,?(?: +-- (?P<comment>.+))?")
_KEY = re.compile(r"    primary key \((?P<names>.+)\)")


@dataclass(frozen=True)
class Column:
    name: str
    type: str  # empty in a view
    comment: str


@dataclass(frozen=True)
class Relation:
    name: str
    comment: str
    columns: tuple[Column, ...]
    key: tuple[str, ...]  # empty in a view
    query: str  # empty in a table
    topic: str  # the name of the file that declares it

    @property
    def is_copied(self) -> bool:
        """A training set repeats the largest tables many times over. The mirror and a full export do not copy it."""
        return self.topic != "training"

    @property
    def column_list(self) -> str:
        return ", ".join(f'"{column.name}"' for column in self.columns)


def tables() -> dict[str, Relation]:
    """The versioned tables."""
    return _declared("tables")


def logs() -> dict[str, Relation]:
    """The tables about runs, which only grow."""
    return _declared("logs")


def views() -> dict[str, Relation]:
    """The views. One that has a table's name declares only the columns that it adds to that table."""
    found = dict(_declared("views"))
    for name in found.keys() & tables().keys():
        table, view = tables()[name], found[name]
        found[name] = replace(table, columns=table.columns + view.columns, query=view.query)
    return found


def published() -> dict[str, Relation]:
    """Everything that a user can select from by its plain name."""
    return logs() | tables() | views()


def sources(query: str) -> set[str]:
    """The published relations that a query reads."""
    return set(published()).intersection(references(query).tables) if query else set()


@cache
def _declared(folder: str) -> dict[str, Relation]:
    relations = {}
    for file in sql_names(folder):
        text = read_sql(file)
        matches = list(_DECLARATION.finditer(text))
        if len(matches) != len(re.findall(r"^create ", text, re.MULTILINE)):
            raise ValueError(f"sql/{file}.sql has a statement that is not laid out as a declaration")
        for match in matches:
            relations[match["name"]] = _relation(match, topic=file.split("/")[-1])
    return relations


def _relation(match: re.Match[str], topic: str) -> Relation:
    columns: list[Column] = []
    key: tuple[str, ...] = ()
    for line in match["columns"].splitlines():
        if found := _KEY.fullmatch(line):
            key = tuple(found["names"].split(", "))
        elif (found := _COLUMN.fullmatch(line)) and (found["comment"] or found["name"] in COMMON_COMMENTS):
            comment = found["comment"] or COMMON_COMMENTS[found["name"]]
            columns.append(Column(found["name"], found["type"] or "", comment))
        else:
            raise ValueError(f"{match['name']}: expected a column with a comment, not {line.strip()!r}")
    comment = " ".join(line.removeprefix("--").strip() for line in match["comment"].splitlines())
    return Relation(match["name"], comment, tuple(columns), key, match["query"] or "", topic)
