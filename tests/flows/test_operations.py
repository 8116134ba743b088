"""Failed and partial runs, the checks, notifications, `status`, and what Prefect shows."""

import json
import os
import shutil
import signal
import subprocess
import threading
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer

import polars as pl
import pytest
from homes import assert_same_tables, random_walks, wait_for
from postgres import assert_mirrored, postgres_fixture  # noqa: F401
from prefect import get_client
from prefect.client.schemas.filters import ArtifactFilter, FlowRunFilter
from small import LAST_DAY, NIGHTS, SETTINGS, prepare

from flows import universe
from flows.nightly import nightly
from flows.status import read_status
from warehouse.errors import UserError

SECRET = "s3cret-token"


@pytest.fixture
def webhook(monkeypatch):
    """The messages that reach a real HTTP server on loopback."""
    messages = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200 if self.path == f"/{SECRET}" else 500)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("EIGENMART_NOTIFY_URLS", f"json://127.0.0.1:{server.server_port}/{SECRET}")
        yield messages
        server.shutdown()


def in_prefect(state):
    """The state's name and the summary, as the server has them."""
    own = {"any_": [state.state_details.flow_run_id]}
    with get_client(sync_client=True) as client:
        [run] = client.read_flow_runs(flow_run_filter=FlowRunFilter(id=own))
        [artifact] = client.read_artifacts(artifact_filter=ArtifactFilter(flow_run_id=own, type={"any_": ["markdown"]}))
    return run.state.name, artifact.data


def test_a_failed_run_shows_everywhere_and_changes_nothing(built, webhook):
    before = built.tables()
    (built.path / "prices.csv").unlink()
    state, summary = in_prefect(nightly(built.path, return_state=True))
    assert state == "Failed"
    assert "prices.csv does not exist" in summary
    assert_same_tables(built.tables(), before, tolerance=0)
    text, is_well = read_status(built.path, NIGHTS[-1])
    assert not is_well
    assert "FAILED" in text
    assert [(m["title"], "prices.csv" in m["message"]) for m in webhook] == [("Eigenmart: run 4 failed", True)]

    state, summary = in_prefect(nightly(prepare(built).path, return_state=True))
    assert state == "Completed"
    assert f"data through {LAST_DAY}" in summary
    runs = built.sql("select status, is_kept, error like '%prices.csv%' from runs where run_id > 3 order by run_id")
    assert runs.rows() == [("failed", False, True), ("completed", True, None)]


def test_a_typo_in_the_settings_is_a_failed_run_with_no_traceback(built):
    done = built.settings(SETTINGS + "benchmrak = 'A'").command("run")
    assert done.returncode == 1
    assert "Did you mean benchmark" in done.stderr
    assert "Traceback" not in done.stderr
    status = built.command("status")
    assert status.returncode == 1
    assert "Did you mean benchmark" in status.stdout


def test_a_universe_whose_source_is_down_makes_the_run_partial(built, webhook):
    done = prepare(built, more='[universes.down]\nprices = "absent.csv"').command("run")
    assert done.returncode == 3
    assert "down: NOT UPDATED" in done.stdout
    assert "The run was PARTIAL: 1 of 2" in done.stdout
    assert built.sql("select max(date) from features").item() == LAST_DAY
    assert built.sql("select status from runs where run_id = 4").item() == "partial"
    assert [message["title"] for message in webhook] == ["Eigenmart: run 4 was partial"]
    assert not read_status(built.path, LAST_DAY)[1]


def test_of_two_runs_at_once_one_works_and_the_other_says_so(built):
    with subprocess.Popen(built.argv("run"), stdout=subprocess.DEVNULL) as first:
        wait_for(lambda: (built.path / "releases/journal/4.json").exists())
        first.send_signal(signal.SIGSTOP)
        try:
            second, status = built.command("run"), read_status(built.path, NIGHTS[-1])
        finally:
            first.send_signal(signal.SIGCONT)
    assert (first.returncode, second.returncode) == (0, 1)
    assert "Another run is working" in second.stderr
    assert "Run 4 has been working" in status[0]
    assert status[1]
    assert built.sql("select list(status order by run_id) from runs").item().to_list() == ["completed"] * 4


def test_status_is_not_well_without_the_warehouse(built):
    (built.path / "warehouse.duckdb").unlink()
    (built.path / "releases/journal/._3.json").touch()  # as a copy from macOS leaves
    text, is_well = read_status(built.path, NIGHTS[-1])
    assert "Run 3" in text
    assert "There is no warehouse" in text
    assert not is_well


def test_releases_restored_without_their_link_and_journal_are_built_on(built):
    before = built.tables()
    (built.path / "warehouse.duckdb").unlink()
    shutil.rmtree(built.path / "releases/journal")
    assert built.run(NIGHTS[-1]) == 4
    assert_same_tables(built.tables(3), before, tolerance=0)


def test_data_is_stale_by_the_third_trading_day_unless_the_settings_end_it(built):
    assert read_status(built.path, date(2021, 2, 16))[1]  # a Tuesday, after a Friday's close and a holiday
    text, is_well = read_status(built.path, date(2021, 2, 17))
    assert "STALE, 5 days old" in text
    assert not is_well
    prepare(built, more="end = 2021-02-13").run()
    assert read_status(built.path, date(2030, 1, 1))[1]


@pytest.mark.parametrize(
    ("table", "spoil", "complaint"),
    [
        ("features", lambda rows: rows.vstack(rows.tail(1)).with_columns(momentum=9.0), "two current rows for u, E"),
        ("eigenvalues", lambda rows: rows.with_columns(pl.col("eigenvalue") * 1.001), "sum to its number of var"),
        ("portfolio_weights", lambda rows: rows.with_columns(pl.col("weight") * 0.999), "Targets sum to 1"),
        ("coherence", lambda rows: rows.with_columns(coherence=float("nan")), "lie between 0 and 1"),
        ("portfolio_returns", lambda rows: rows.with_columns(nav=-1.0), "never below zero"),
        ("risk_by_factor", lambda rows: rows.with_columns(contribution=0.5), "sums to its forecast"),
    ],
)
def test_a_release_that_fails_a_check_is_not_published(built, monkeypatch, table, spoil, complaint):
    def faulty_step(step):
        step.write(table, spoil(step.read(table, since=NIGHTS[-1])), since=NIGHTS[-1])

    monkeypatch.setattr(universe, "ANALYSES", {"faulty": faulty_step})
    with pytest.raises(UserError, match=f"(?s)nothing was published.*{complaint}"):
        built.run()
    assert built.sql("select max(run_id) from runs").item() == 3


def test_a_nan_that_gets_past_the_store_is_caught(built, monkeypatch):
    def faulty_step(step):
        step.store.connection.execute("update history.prices set close = 'nan' where added_run = 4")

    monkeypatch.setattr(universe, "ANALYSES", {"faulty": faulty_step})
    with pytest.raises(UserError, match="prices holds a NaN"):
        built.run()


def test_an_alert_is_sent_once_and_a_failed_delivery_leaks_no_secret(home, webhook, monkeypatch, capsys, caplog):
    calm = random_walks([f"S{n}" for n in range(12)], 420, correlation=0.05)
    days = calm["date"].unique().sort()
    swing = pl.col("date").is_in(days[-9:].gather_every(2).implode())
    home.write("prices.csv", calm.with_columns(close=pl.when(swing).then(pl.col("close") * 0.9).otherwise("close")))
    home.settings(SETTINGS).run(days[-10])
    webhook.clear()
    home.run(days[-2])
    home.run()
    started = home.sql("select max(started_on) from coherence_alerts where kind = 'jump'").item()
    assert started > days[-10]
    assert sum(f"u: jump in all on {started}" in message["message"] for message in webhook) == 1

    monkeypatch.setenv("EIGENMART_NOTIFY_URLS", os.environ["EIGENMART_NOTIFY_URLS"] + f"-wrong nonsense://{SECRET}")
    caplog.set_level("DEBUG")
    with pytest.raises(UserError):
        home.run(days[0])
    printed = capsys.readouterr()
    assert "No message reached URL number 1, 2" in printed.err
    assert SECRET not in printed.out + printed.err + caplog.text
    assert not [file for file in home.path.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()]


def test_a_failure_to_draw_does_not_stop_the_release(built):
    (built.path / "report.html").mkdir()
    state, summary = in_prefect(nightly(prepare(built, more="[report]").path, return_state=True))
    assert state == "Partial"
    assert "The report FAILED, but the release stands" in summary
    assert built.sql("select max(date) from features").item() == LAST_DAY


def test_the_night_publishes_while_postgres_is_down_and_the_next_catches_the_mirror_up(built, postgres, monkeypatch):
    monkeypatch.setenv("EIGENMART_MIRROR_URL", postgres.url)
    prepare(built, more='[mirror]\nschema = "nights"').run("2021-02-15")
    postgres.stop()
    try:
        assert "The mirror FAILED" in nightly(built.path, date(2021, 2, 17)).error
    finally:
        postgres.start()
    assert built.sql("select max(date) from features").item() == date(2021, 2, 17)
    assert "The mirror FAILED" in read_status(built.path, LAST_DAY)[0]
    assert nightly(built.path).error is None
    assert_mirrored(built.path, postgres, "nights")
