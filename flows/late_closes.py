"""How many closes a universe is behind, and another try at them before morning."""

from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from prefect import get_client
from prefect.context import FlowRunContext
from prefect.states import Scheduled

from eigenmart.prices.calendar import Week, last_evening
from eigenmart.settings.operations import ScheduleSettings

RETRY_AFTER = timedelta(hours=2)


def last_due_day(now: datetime, timezone: str, week: Week) -> date:
    """Files say nothing of their exchange's hours, so a day's close is due from the evening. Crypto's ends in UTC."""
    if len(week) == 7:
        return now.astimezone(UTC).date() - timedelta(days=1)
    return last_evening(now, timezone)


def schedule_retry(home: Path, settings: ScheduleSettings, n_retries: int) -> str | None:
    """Ask Prefect for one more run of this deployment, unless one is due by then anyway. Returns what to say."""
    context = FlowRunContext.get()
    deployment_id = context and context.flow_run and context.flow_run.deployment_id
    if not deployment_id or n_retries >= settings.retries:
        return None
    due = datetime.now(UTC) + RETRY_AFTER
    with get_client(sync_client=True) as client:
        if client.get_scheduled_flow_runs_for_deployments([deployment_id], due):
            return None
        parameters = {"home": str(home), "retry": n_retries + 1}
        client.create_flow_run_from_deployment(
            deployment_id, parameters=parameters, state=Scheduled(scheduled_time=due)
        )
    return f"The schedule tries again at {due.astimezone(ZoneInfo(settings.timezone)):%H:%M} {settings.timezone}."
