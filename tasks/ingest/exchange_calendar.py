"""The days on which an exchange is closed, according to the library exchange_calendars.

Importing the library and building a calendar are slow, so each answer is kept on disk until the library is upgraded.
"""

import json
from contextlib import suppress
from datetime import date
from importlib.metadata import version
from pathlib import Path

import numpy as np

from eigenmart.prices.exchanges import calendar_name
from eigenmart.settings.home import private_folder
from eigenmart.tasks.ingest.context import IngestContext


def closed_days(step: IngestContext, time_zone: str | None, year: int) -> set[date]:
    """Returns the days of that year with no session, weekends included. There are none if no calendar covers it."""
    if not (name := calendar_name(time_zone)):
        return set()
    folder = private_folder(step.cache_home or step.home, ".cache") / "calendars"
    try:
        return _kept_or_built(folder / f"{name}-{year}-{version('exchange_calendars')}.json", name, year)
    except Exception:  # A calendar only says which closes are due, so no fault in one may stop the prices.
        return set()


def _kept_or_built(file: Path, name: str, year: int) -> set[date]:
    with suppress(OSError, ValueError, TypeError):
        return set(map(date.fromisoformat, json.loads(file.read_bytes())))
    days = _build(name, year)
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(days, default=str), encoding="utf-8")
    return set(days)


def _build(name: str, year: int) -> list[date]:
    import exchange_calendars

    days = np.arange(f"{year}-01-01", f"{year + 1}-01-01", dtype="datetime64[D]")
    try:
        sessions = exchange_calendars.get_calendar(name, start=str(days[0]), end=str(days[-1])).sessions
    except ValueError:  # Some exchanges announce their holidays a year at a time, and the library lacks this year's.
        return []
    closed: list[date] = np.setdiff1d(days, sessions.to_numpy().astype(days.dtype)).tolist()
    return closed
