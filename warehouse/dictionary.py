"""Writes the data dictionary from the declarations: `python -m eigenmart.warehouse.dictionary > docs/tables.md`."""

import re
from collections.abc import Iterator
from itertools import groupby

import duckdb
from duckdb import DuckDBPyConnection

from eigenmart.warehouse import catalog, schema
from eigenmart.warehouse.catalog import Relation

_INTRODUCTION = """\
# Tables and views

Generated from the comments in `sql/` by `python -m eigenmart.warehouse.dictionary > docs/tables.md`. The warehouse
and the PostgreSQL mirror carry the same comments.

Keys are in **bold**. Shares and returns are fractions, not percentages. Every name also has `<name>_at(run_id)`,
which shows it as that run left it. [SQL](sql.md) has queries to start from.
"""


def data_dictionary() -> str:
    """A Markdown page of every table and view, grouped by the file that declares it."""
    relations = sorted(catalog.published().values(), key=lambda relation: relation.topic)
    topics = {topic.capitalize(): list(group) for topic, group in groupby(relations, lambda r: r.topic)}
    lines = [_INTRODUCTION, "| Topic | Tables and views |", "|---|---|"]
    for topic, group in topics.items():
        lines.append(f"| {topic} | {', '.join(f'[{r.name}](#{r.name})' for r in group)} |")
    # A view declares no types, so DuckDB is asked for them.
    with duckdb.connect() as connection:
        schema.install(connection)
        for topic, group in topics.items():
            lines += ["", f"## Topic: {topic.lower()}"]
            for relation in group:
                lines += _section(connection, relation)
    return "\n".join(lines) + "\n"


def _section(connection: DuckDBPyConnection, relation: Relation) -> Iterator[str]:
    kind = "" if relation.key else "*View.* "
    yield from ("", f"### {relation.name}", "", kind + _escaped(relation.comment), "")
    yield from ("| Column | Type | Meaning |", "|---|---|---|")
    types = connection.sql(f"select {relation.column_list} from {relation.name}").types
    for column, column_type in zip(relation.columns, types, strict=True):
        name = f"**{column.name}**" if column.name in relation.key else column.name
        yield f"| {name} | {str(column_type).lower()} | {_escaped(column.comment)} |"


def _escaped(text: str) -> str:
    return re.sub(r"[|*<]", r"\\\g<0>", text)


if __name__ == "__main__":
    print(data_dictionary(), end="")
