"""Serves the nightly flow on the settings' cron, until it is stopped."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

from prefect import get_client
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType

from eigenmart.errors import UserError
from eigenmart.flows import cron
from eigenmart.flows.nightly import nightly
from eigenmart.settings.operations import ScheduleSettings
from eigenmart.warehouse import journal
from eigenmart.warehouse.releases import current_release, last_published_run


def serve(home: Path, settings: ScheduleSettings, secret_file: Path | None = None) -> None:
    """Only a server that is the home's own has a `secret_file`."""
    cron.require_valid(settings)
    if not secret_file:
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
    print(f"Next run: {cron.next_due(settings):%a %Y-%m-%d %H:%M} {settings.timezone}")
    print(f"Prefect's UI: {get_current_settings().ui_url}")
    if secret_file:
        print(f"Its password is in {secret_file}")
    print("Stop with Ctrl-C.", flush=True)
    with suppress(KeyboardInterrupt):
        asyncio.run(runner.start())
    print("The schedule is stopped.")


def is_behind(home: Path, expression: str, now: datetime) -> bool:
    """Whether no run has published since the schedule was last due."""
    if not (current_release(home) and (last := journal.read(home, last_published_run(home)))):
        return True
    return datetime.fromisoformat(last.started_at).replace(tzinfo=UTC) < cron.last_due(expression, now)


def _require_own_name(home: Path, settings: ScheduleSettings) -> None:
    """On a shared server, two homes under one name would take each other's runs."""
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        deployment = client.read_deployment_by_name(f"{nightly.name}/{settings.name}")
        if (other := deployment.parameters.get("home")) != str(home):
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
