"""A night's sync of the PostgreSQL mirror, against its first load."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.nights import N_NIGHTS, US, run_night
from benchmarks.timing import best_of, compare
from eigenmart.warehouse import catalog
from eigenmart.warehouse.mirror import sync_mirror
from eigenmart.warehouse.releases import open_release
from tests.support.postgres import Postgres

SCHEMA = "eigenmart"


def mirror_sync(data: Path, scratch: Path) -> None:
    home, prices, syncs = scratch, data / "us/prices.parquet", []
    (home / "eigenmart.toml").write_text(US.format(prices=prices, data=data))
    days = pl.read_parquet(prices, columns=["date"])["date"].unique().sort()
    # Not in `scratch`, which the postgres user may not enter.
    with TemporaryDirectory(prefix="eigenmart-postgres-") as folder:
        server = Postgres(Path(folder))
        server.start()
        try:
            for day in days.tail(1 + N_NIGHTS):
                run_night(home, day)
                syncs.append(best_of(1, lambda: sync_mirror(home, server.url, SCHEMA)))
            _require_agreement(home, server)
        finally:
            server.stop()
    (first_seconds, n_loaded), *nights = syncs
    seconds, n_changed = map(median, zip(*nights, strict=True))
    work = f"A night's sync of the mirror, US, {n_changed:,} rows"
    compare(work, f"its first load, {n_loaded:,} rows", seconds, first_seconds)


def _require_agreement(home: Path, server: Postgres) -> None:
    with open_release(home) as release:
        for name in (name for name, relation in catalog.published().items() if relation.is_copied):
            counted = release.sql(f"select count(*) from {name}").fetchall()
            assert server.sql(f"select count(*) from {SCHEMA}.{name}") == counted, name
