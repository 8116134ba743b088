"""Which of the books' breaches a run must tell of."""

from collections import defaultdict
from datetime import date

from duckdb import DuckDBPyConnection

from eigenmart.report.blocks import Row
from eigenmart.report.queries import ReportQueries


def recent_alerts(connection: DuckDBPyConnection, last_days: dict[str, date]) -> list[Row]:
    """`last_days` are where the universes stood before the run."""
    queries = ReportQueries(connection, "books")
    return [
        alert
        for universe in queries.frame("universes")["universe"]
        for alert in queries.rows("recent_alerts", universe=universe, day=last_days.get(universe))
    ]


def untold(alerts: list[Row], known: list[Row], last_days: dict[str, date]) -> list[Row]:
    """The last day of each spell that the last release, whose alerts are `known`, showed on none of its days."""
    told_days = defaultdict(list)
    spells: dict[tuple[object, ...], Row] = {}
    for alert in known:
        told_days[_subject(alert)].append(alert["date"])
    for alert in alerts:
        spells.setdefault((*_subject(alert), alert["started_on"]), alert)

    def is_told(alert: Row) -> bool:
        # While its close was late, tonight's book was shown on the day before.
        may_have_moved = alert["kind"] != "loss" and alert["eve"] and alert["eve"] == last_days.get(alert["universe"])
        first = alert["eve"] if may_have_moved else alert["started_on"]
        return any(first <= day <= alert["date"] for day in told_days[_subject(alert)])

    return [alert for alert in spells.values() if not is_told(alert)]


def alert_line(alert: Row) -> str:
    return f"{alert['universe']}, {alert['date']}: {alert['description']}"


def _subject(alert: Row) -> tuple[str, ...]:
    return alert["universe"], alert["portfolio"], alert["kind"], alert["subject"]
