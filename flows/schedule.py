"""Serves the nightly flow on the settings' cron, until it is stopped."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

from cronsim import CronSim
from prefect import get_client
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType

from flows.nightly import nightly
from tasks.settings.operations import ScheduleSettings
from warehouse import journal
from warehouse.errors import UserError
from warehouse.releases import last_published_run


def serve(home: Path, settings: ScheduleSettings) -> None:
    _require_own_name(home, settings)
    runner = Runner(name=settings.name, limit=1)
    deployment_id = runner.add_flow(
        nightly,
        name=settings.name,
        schedule=Cron(settings.cron, timezone=settings.timezone),
        parameters={"home": str(home)},
        paused=False,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    assert isinstance(deployment_id, UUID)
    _drop_overdue_runs(deployment_id)
    now = datetime.now(ZoneInfo(settings.timezone))
    if is_behind(home, settings.cron, now):
        with get_client(sync_client=True) as client:
            client.create_flow_run_from_deployment(deployment_id)
        print("The last scheduled night has not been published, so one run catches up now.")
    print(f"Next run: {next(CronSim(settings.cron, now)):%a %Y-%m-%d %H:%M} {settings.timezone}")
    print(f"Prefect's UI: {get_current_settings().ui_url}")
    print("Stop with Ctrl-C.", flush=True)
    with suppress(KeyboardInterrupt):
        asyncio.run(runner.start())
    print("The schedule is stopped.")


def is_behind(home: Path, cron: str, now: datetime) -> bool:
    """Whether no run has published since the schedule was last due."""
    if (run_id := last_published_run(home)) not in journal.run_ids(home):
        return True
    started = datetime.fromisoformat(journal.read(home, run_id).started_at).replace(tzinfo=UTC)
    return started < next(CronSim(cron, now, reverse=True))


def _require_own_name(home: Path, settings: ScheduleSettings) -> None:
    """On a shared server, two homes under one name would take each other's runs."""
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        deployment = client.read_deployment_by_name(f"{nightly.name}/{settings.name}")
        is_shared = not get_current_settings().home.is_relative_to(home)
        if is_shared and (other := deployment.parameters.get("home")) != str(home):
            raise UserError(f"The deployment {settings.name} serves {other}. Give this home its own schedule.name.")


def _drop_overdue_runs(deployment_id: UUID) -> None:
    """After a crash, Prefect would start one run for each night that was missed."""
    overdue = FlowRunFilter.model_validate(
        {"state": {"type": {"any_": ["SCHEDULED"]}}, "expected_start_time": {"before_": datetime.now(UTC)}}
    )
    own = DeploymentFilter.model_validate({"id": {"any_": [deployment_id]}})
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=overdue, deployment_filter=own):
            client.delete_flow_run(run.id)
