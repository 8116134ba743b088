"""The checks that a release must pass. They look only at what its run wrote, since the rest has passed before."""

from collections.abc import Iterator
from datetime import date

from warehouse import catalog
from warehouse.catalog import Relation
from warehouse.errors import UserError
from warehouse.sql_files import read_sql, sql_names
from warehouse.store import Store


def require_sound(store: Store) -> None:
    failures = [failure for name, since in store.written.items() for failure in _check_table(store, name, since)]
    failures += _check_identities(store)
    if failures:
        listed = "".join(f"\n  {failure}" for failure in failures)
        raise UserError(f"The run's results failed these checks, so nothing was published:{listed}")


def _check_table(store: Store, name: str, since: date) -> Iterator[str]:
    table = catalog.tables()[name]
    is_dated = "date" in table.key
    parts = {
        "table": name,
        "key": ", ".join(f'"{column}"' for column in table.key),
        "in_range": f"(date >= '{since}' or date is null)" if is_dated else "true",
        "is_unsound": _is_unsound(table),
    }

    def first_row(query: str) -> tuple[object, ...] | None:
        return next(iter(store.connection.sql(read_sql(f"versions/{query}").format(**parts)).fetchall()), None)

    may_repeat, is_unsound = first_row("screen") or (False, False)
    if may_repeat and (key := first_row("repeated_key")):
        yield f"{name} has two current rows for {', '.join(map(str, key))}"
    if is_unsound:
        yield f"{name} holds a NaN, an infinity or a null key"


def _is_unsound(table: Relation) -> str:
    null_keys = [f'"{name}" is null' for name in table.key]
    return " or ".join(null_keys + [f'not isfinite("{c.name}")' for c in table.columns if c.type == "double"])


def _check_identities(store: Store) -> Iterator[str]:
    """Each file in `sql/checks` selects the rows that break the rule which its first line states."""
    for name in sql_names("checks"):
        query = read_sql(name)
        changed = [store.written[source] for source in catalog.sources(query) if source in store.written]
        broken = store.connection.sql(query, params={"since": min(changed, default=date.max)})
        if rows := broken.fetchall():
            rule = query.splitlines()[0].removeprefix("-- ")
            example = ", ".join(f"{column} = {value}" for column, value in zip(broken.columns, rows[0], strict=True))
            yield f"{rule} Broken by {len(rows)}, such as {example}"
