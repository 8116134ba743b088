"""How far behind a universe is said to be, and when the schedule tries again."""

import time
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from homes import random_walks
from prefect import get_client
from prefect.flow_engine import run_flow
from prefect.states import Pending, Scheduled
from prefect.types.entrypoint import EntrypointType
from small import BARS, LAST_DAY, NIGHTS, prepare

from eigenmart.cli.status import read_status
from eigenmart.errors import UserError
from eigenmart.flows import cron, universe_night
from eigenmart.flows.late_closes import last_due_day
from eigenmart.flows.nightly import nightly
from eigenmart.settings.operations import ScheduleSettings
from eigenmart.warehouse.releases import open_release
from eigenmart.warehouse.sql_files import read_sql


@pytest.mark.parametrize(("hour", "n_weekdays", "day"), [(22, 5, 4), (23, 5, 5), (23, 6, 5), (23, 7, 4)])
def test_a_close_is_due_from_the_evening_and_cryptos_from_midnight(hour, n_weekdays, day):
    now = datetime(2027, 1, 5, hour, tzinfo=UTC)
    assert last_due_day(now, "America/New_York", frozenset(range(n_weekdays))) == date(2027, 1, day)


@pytest.mark.slow
def test_the_summary_status_and_freshness_count_the_missing_closes(built, capsys):
    assert "(fresh)" in read_status(built.path, date(2021, 2, 15))[0]  # the Monday after the last close
    prepare(built, BARS.filter(pl.col("date") <= NIGHTS[-1])).run("2021-02-16")
    assert "data through 2021-02-12 (2 closes behind)" in capsys.readouterr().out
    assert built.sql("select n_closes_behind from freshness").item() == 2
    assert "(2 closes behind)" in read_status(built.path, date(2021, 2, 16))[0]
    assert "STALE, 6 days old, 3 closes behind" in read_status(built.path, date(2021, 2, 18))[0]


@pytest.mark.slow
def test_easter_is_neither_behind_nor_stale_and_members_with_no_prices_are_counted(home, capsys):
    bars = random_walks(["A.L", "B.L"], 60, start=date(2024, 1, 8)).filter(pl.col("date") <= date(2024, 3, 28))
    home.write("members.csv", "symbol,start\n" + "".join(f"{name}.L,2024-01-08\n" for name in "ABCD"))
    prepare(home, bars, 'members = "members.csv"').run("2024-04-01")
    assert "data through 2024-03-28, " in capsys.readouterr().out
    assert home.sql("select n_closes_behind, stale_on from freshness").row(0) == (0, date(2024, 4, 4))
    with open_release(home.path) as connection:
        [shown] = connection.sql(read_sql("queries/report/universes")).pl().to_dicts()
    assert (shown["was_stale"], shown["next_close"]) == (False, date(2024, 4, 2))

    assert "(fresh); 2 of 4 members traded, 2 with no prices" in read_status(home.path, date(2024, 4, 2))[0]
    assert "(1 close behind)" in read_status(home.path, date(2024, 4, 3))[0]
    assert "(STALE, 7 days old, 2 closes behind)" in read_status(home.path, date(2024, 4, 4))[0]
    # From 2 April to 7 May there are 26 weekdays, one of which is a bank holiday.
    assert "25 closes behind" in read_status(home.path, date(2024, 5, 8))[0]


@pytest.mark.slow
def test_a_scheduled_run_that_lacks_a_close_is_followed_by_a_few_more(built, monkeypatch):
    monkeypatch.setattr(universe_night, "last_due_day", lambda *_: LAST_DAY + timedelta(days=1))
    prepare(built, more="[schedule]\nretries = 2")
    deployment = nightly.to_deployment("late", entrypoint_type=EntrypointType.MODULE_PATH).apply()
    with get_client(sync_client=True) as client:
        client.create_flow_run_from_deployment(deployment, parameters={"home": str(built.path)}, state=Scheduled())
        waits = []
        while due := client.get_scheduled_flow_runs_for_deployments([deployment], datetime.now(UTC) + timedelta(1)):
            [run] = due
            waits.append(round((run.expected_start_time.timestamp() - time.time()) / 3600))
            client.set_flow_run_state(run.id, Pending(), force=True)  # or Prefect would wait out the two hours
            run_flow(nightly, flow_run=client.read_flow_run(run.id), parameters=run.parameters | {"home": built.path})
    assert waits == [0, 2, 2]


@pytest.mark.parametrize("expression", ["0 21 * *", "0 25 * * *", "0 0 30 2 *", "H 21 * * *", "0 21 LW * *", "night"])
def test_a_cron_that_prefect_would_not_run_is_refused(expression):
    with pytest.raises(UserError, match=r"schedule\.cron = .*should be minute, hour"):
        cron.require_valid(ScheduleSettings(cron=expression))


@pytest.mark.parametrize("expression", ["0 21 * * 1-5", "0 21 * * mon-fri", "0 21 L * *", "@daily"])
def test_the_next_run_is_the_one_that_prefects_scheduler_makes(expression):
    from prefect.server.schemas.schedules import CronSchedule

    settings = ScheduleSettings(cron=expression)
    cron.require_valid(settings)
    assert cron.next_due(settings) == next(
        CronSchedule(cron=expression, timezone=settings.timezone)._get_dates_generator()
    )
