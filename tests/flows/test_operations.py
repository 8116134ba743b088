"""Failed and partial runs, the checks, `status`, and what Prefect shows."""

import shutil
import signal
import subprocess
from datetime import date
from types import SimpleNamespace

import polars as pl
import pytest
import small
from homes import assert_same_tables, wait_for
from postgres import PASSWORD, assert_mirrored, postgres_fixture  # noqa: F401
from prefect import get_client
from prefect.client.schemas.filters import ArtifactFilter, FlowRunFilter
from small import LAST_DAY, NIGHTS, SETTINGS, prepare
from webhook import webhook_fixture  # noqa: F401

from eigenmart.cli.status import read_status
from eigenmart.errors import UserError
from eigenmart.flows import plan
from eigenmart.flows.nightly import nightly

pytestmark = pytest.mark.slow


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


def test_of_two_runs_at_once_one_works_and_the_other_says_so(built, webhook):
    with subprocess.Popen(built.argv("run"), stdout=subprocess.DEVNULL) as first:
        wait_for(lambda: (built.path / "releases/journal/4.json").exists())
        first.send_signal(signal.SIGSTOP)
        try:
            second, status = built.command("run"), read_status(built.path, NIGHTS[-1])
        finally:
            first.send_signal(signal.SIGCONT)
    assert (first.returncode, second.returncode) == (0, 1)
    assert "Another run is working" in second.stderr
    assert webhook.titles == ["Eigenmart: a run could not start"]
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


@pytest.mark.parametrize("first_byte", [0, 20_000, 600_000])
def test_no_command_prints_a_traceback_for_a_damaged_release(built, tmp_path, first_byte):
    release = (built.path / "warehouse.duckdb").resolve()
    content = release.read_bytes()
    release.chmod(0o644)
    release.write_bytes(content[:first_byte] + b"\7" * (len(content) - first_byte))
    for command in (["status"], ["sql", "from prices"], ["diff", 1, 3], ["report"], ["export", tmp_path / "out"]):
        done = built.command(*command)
        assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
        assert "`eigenmart run` recovers" in done.stdout + done.stderr, command


def test_a_renamed_universe_stays_until_its_replacement_loads(built):
    other = '[universes.other]\nprices = "prices.csv"\n'
    entry = built.settings(f'{other}[universes.v]\nprices = "typo.csv"').night(NIGHTS[-1])
    assert "u: It is no longer in the settings, but stays until v has been built" in entry.error
    assert set(built.sql("select universe from features")["universe"]) == {"other", "u"}
    built.settings(f'{other}[universes.v]\nprices = "prices.csv"').run(NIGHTS[-1])
    assert set(built.sql("select universe from features")["universe"]) == {"other", "v"}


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
        ("eigenvalues", lambda rows: rows.with_columns(pl.col("eigenvalue") * 1.001), "sum to the number of var"),
        ("portfolio_weights", lambda rows: rows.with_columns(pl.col("weight") * 0.999), "targets sum to 1"),
        ("coherence", lambda rows: rows.with_columns(coherence=float("nan")), "lie between 0 and 1"),
        ("portfolio_returns", lambda rows: rows.with_columns(nav=-1.0), "never below zero"),
        ("risk_by_factor", lambda rows: rows.with_columns(contribution=0.5), "sums to its forecast"),
    ],
)
def test_a_release_that_fails_a_check_is_not_published(built, monkeypatch, table, spoil, complaint):
    def faulty_step(step):
        step.write(table, spoil(step.read(table, since=NIGHTS[-1])), since=NIGHTS[-1])

    monkeypatch.setattr(plan, "ANALYSES", [small.step(faulty_step, writes=(table,))])
    with pytest.raises(UserError, match=f"(?s)nothing was published.*{complaint}"):
        built.run()
    assert built.sql("select max(run_id) from runs").item() == 3


def test_a_nan_that_gets_past_the_store_is_caught(built, monkeypatch):
    def faulty_step(step):
        step.store.connection.execute("update history.prices set close = 'nan' where added_run = 4")

    monkeypatch.setattr(plan, "ANALYSES", [small.step(faulty_step)])
    with pytest.raises(UserError, match="prices holds a NaN"):
        built.run()


def test_the_mirror_is_retried_while_postgres_restarts_but_not_for_a_wrong_password(
    built, postgres, monkeypatch, retry_waits
):
    prepare(built, more='[mirror]\nschema = "retried"')
    monkeypatch.setenv("EIGENMART_MIRROR_URL", postgres.url.replace(PASSWORD, "wrong"))
    assert "refused the login" in built.night(NIGHTS[-1]).error
    assert retry_waits == []

    monkeypatch.setenv("EIGENMART_MIRROR_URL", postgres.url)
    monkeypatch.setattr("prefect.task_engine.time", SimpleNamespace(sleep=lambda _: postgres.start()))
    postgres.stop()
    assert nightly(built.path, NIGHTS[-1]).error is None
    assert_mirrored(built.path, postgres, "retried")


def test_a_failure_to_draw_does_not_stop_the_release(built):
    (built.path / "report.html").mkdir()
    state, summary = in_prefect(nightly(prepare(built, more="[report]").path, return_state=True))
    assert state == "Failed"  # which is what an automation watches for
    assert "The report FAILED, but the release stands" in summary
    assert built.sql("select max(date) from features").item() == LAST_DAY


def test_the_night_publishes_while_postgres_is_down_and_the_next_catches_the_mirror_up(
    built, postgres, monkeypatch, retry_waits
):
    monkeypatch.setenv("EIGENMART_MIRROR_URL", postgres.url)
    prepare(built, more='[mirror]\nschema = "nights"').run("2021-02-15")
    postgres.stop()
    try:
        assert "The mirror FAILED" in built.night(date(2021, 2, 17)).error
    finally:
        postgres.start()
    assert retry_waits == [2, 10]
    assert built.sql("select max(date) from features").item() == date(2021, 2, 17)
    assert "The mirror FAILED" in read_status(built.path, LAST_DAY)[0]
    assert nightly(built.path).error is None
    assert_mirrored(built.path, postgres, "nights")
