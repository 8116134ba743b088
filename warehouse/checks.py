"""The checks that results must pass to be published. Only a run's own writes are checked: the rest has passed."""

from collections.abc import Iterator
from datetime import date

from eigenmart.errors import UserError
from eigenmart.warehouse import catalog
from eigenmart.warehouse.catalog import Relation
from eigenmart.warehouse.sql_files import read_sql, sql_names
from eigenmart.warehouse.store import Store


def require_sound(store: Store, universe: str) -> None:
    """Check what `store` has written to a universe."""
    failures = [
        failure for name, since in store.written.items() for failure in _check_table(store, universe, name, since)
    ]
    failures += _check_identities(store, universe)
    if failures:
        listed = "".join(f"\n  {failure}" for failure in failures)
        raise UserError(f"Its results break these rules, so nothing was published for it:{listed}")


def _check_table(store: Store, universe: str, name: str, since: date) -> Iterator[str]:
    table = catalog.tables()[name]
    is_dated = "date" in table.key
    parts = {
        "table": name,
        "key": ", ".join(f'"{column}"' for column in table.key),
        "in_range": f"(date >= '{since}' or date is null)" if is_dated else "true",
        "is_unsound": _is_unsound(table),
    }

    def first_row(query: str) -> tuple[object, ...] | None:
        sql = read_sql(f"versions/{query}").format(**parts)
        return next(iter(store.connection.execute(sql, {"universe": universe}).fetchall()), None)

    if name in store.may_repeat and (key := first_row("repeated_key")):
        yield f"{name} has two current rows for {', '.join(map(str, key))}"
    if first_row("unsound_row"):
        yield f"{name} holds a NaN, an infinity or a null key"


def _is_unsound(table: Relation) -> str:
    null_keys = [f'"{name}" is null' for name in table.key]
    return " or ".join(null_keys + [f'not isfinite("{c.name}")' for c in table.columns if c.type == "double"])


def _check_identities(store: Store, universe: str) -> Iterator[str]:
    """Each file in `sql/checks` selects the rows that break the rule which its first line states."""
    for name in sql_names("checks"):
        query = read_sql(name)
        changed = [store.written[source] for source in catalog.sources(query) if source in store.written]
        if not changed:
            continue
        broken = store.connection.execute(query, {"universe": universe, "since": min(changed)})
        if rows := broken.fetchall():
            rule = query.splitlines()[0].removeprefix("-- ")
            columns = [column[0] for column in broken.description]
            example = ", ".join(f"{column} = {value}" for column, value in zip(columns, rows[0], strict=True))
            yield f"{rule} Broken by {len(rows)}, such as {example}"
