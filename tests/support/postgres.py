"""A real PostgreSQL server of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import polars as pl
import psycopg
import pytest
from adbc_driver_postgresql import dbapi
from polars.testing import assert_frame_equal

from eigenmart.warehouse import catalog
from eigenmart.warehouse.quoting import quote_name
from eigenmart.warehouse.releases import open_release

PASSWORD = "tests-Secret-41"


def require(found, what):
    """Skip where a program is missing, except in CI, which must install it."""
    if not found:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{what} is not installed; .ci/services installs it")
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    def __init__(self, folder):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        self.programs = Path(require(shutil.which("initdb") or (debian and debian[-1]), "PostgreSQL")).resolve().parent
        self.folder, self.port = folder, free_port()
        self.url = f"postgresql://postgres:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        (folder / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(folder, self.user)
            shutil.chown(folder / "password", self.user)
        self._run(
            "initdb", "-U", "postgres", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--locale=C", "-N"
        )

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync=off -c full_page_writes=off"
        self._run("pg_ctl", "start", "--wait", "--log", "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode", "fast")

    def connect(self, **options):
        return psycopg.connect(self.url, **options)

    def sql(self, statement, *parameters):
        with self.connect() as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", "data", *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self.user, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(name="postgres", scope="module")
def postgres_fixture():
    # Not under pytest's own folder, which the postgres user may not enter.
    with tempfile.TemporaryDirectory(prefix="eigenmart-postgres-") as folder:
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()


def assert_mirrored(home, postgres, schema):
    """Every table and view holds the release's rows. Only a view's sums may differ, in their last digits."""
    with open_release(home) as release, dbapi.connect(postgres.url) as mirror, mirror.cursor() as cursor:
        for name, relation in catalog.published().items():
            some = "" if relation.is_copied else "where date between '2021-02-01' and '2021-02-03'"
            cursor.execute(f"select {relation.column_list} from {quote_name(schema)}.{name} {some}")
            found = pl.from_arrow(cursor.fetch_arrow_table())
            expected = release.sql(f"from {name} {some}").pl().cast({pl.Decimal: pl.Int64})
            order = relation.key or [column for column, kind in expected.schema.items() if kind != pl.Float64]
            assert_frame_equal(found.sort(order), expected.sort(order), check_exact=bool(relation.key), rel_tol=1e-9)
