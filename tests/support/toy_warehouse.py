"""A warehouse of two small tables, published by the real machinery in a few milliseconds a release."""

import shutil
from datetime import date, datetime, timedelta

import polars as pl
import pytest

from eigenmart.warehouse import catalog, schema, sql_files
from eigenmart.warehouse.drafts import open_draft
from eigenmart.warehouse.lock import writer_lock
from eigenmart.warehouse.store import Scope, Store

TABLES = """\
-- What was measured.
create table readings (
    universe varchar,
    symbol varchar,
    date date,
    value double, -- The day's value, as it's given.
    primary key (universe, symbol, date)
);

-- Who was measured.
create table names (
    universe varchar,
    symbol varchar,
    name varchar, -- In words.
    scale double, -- Multiplies its values.
    primary key (universe, symbol)
);
"""
VIEWS = """\
-- Adds a derived column.
create view readings (
    scaled -- Value times scale.
) as
select readings.*, value * scale from readings left join names using (universe, symbol);

-- One row a day.
create view totals (
    universe,
    date,
    total, -- Sum of the values.
    n_positive -- Values above zero.
) as
select universe, date, sum(value), sum((value > 0)::integer) from readings group by all;
"""


def day(number):
    return date(2024, 1, 1) + timedelta(number)


def readings(*values_by_day):
    """Each argument is one day's values of A, B, ..."""
    rows = [
        (s, day(n), float(v)) for n, values in enumerate(values_by_day) for s, v in zip("ABC", values, strict=False)
    ]
    return pl.DataFrame(rows, schema=["symbol", "date", "value"], orient="row")


def names(*texts, scale=1.0):
    return pl.DataFrame({"symbol": [chr(ord("A") + n) for n in range(len(texts))], "name": texts, "scale": scale})


class Toy:
    def __init__(self, path, sql_folder):
        self.path, self.sql_folder, self.run_id = path, sql_folder, 0
        path.mkdir()

    def declare(self, tables=TABLES, views=VIEWS):
        (self.sql_folder / "tables/toy.sql").write_text(tables)
        (self.sql_folder / "views/toy.sql").write_text(views)
        _forget_declarations()

    def publish(self, before="", **tables):
        """One run, which executes `before` and then replaces whole tables."""
        self.run_id += 1
        with writer_lock(self.path), open_draft(self.path, self.run_id) as draft:
            if before:
                draft.connection.execute(before)
            schema.install(draft.connection)
            store = Store(draft.connection, self.run_id)
            for table, rows in tables.items():
                store.replace(table, rows, Scope("toy"))
            store.append("runs", {"run_id": self.run_id, "started_at": datetime.now(), "is_kept": True})
            draft.publish()
        return self


def _forget_declarations():
    sql_files.read_sql.cache_clear()
    catalog._declared.cache_clear()


@pytest.fixture(name="toy")
def toy_fixture(tmp_path):
    folder = tmp_path / "sql"
    shutil.copytree(sql_files.SQL_FOLDER, folder)
    for file in [*folder.glob("tables/*"), *folder.glob("views/*"), *folder.glob("checks/*")]:
        file.unlink()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sql_files, "SQL_FOLDER", folder)
        toy = Toy(tmp_path / "toy", folder)
        toy.declare()
        yield toy
    _forget_declarations()
