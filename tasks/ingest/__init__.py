"""Brings a universe's input tables, those of `sql/tables/prices.sql`, up to date."""

from dataclasses import dataclass
from datetime import date

from tasks.step import Step


@dataclass(frozen=True)
class Changes:
    dirty_from: date | None  # the earliest day whose analyses may change; `date.min` for all, None for none
    causes: list[str]  # "new days", "corrected prices", "membership", "sectors", "overrides", "holdings"


def ingest(step: Step, as_of: date | None, rebuild: bool) -> Changes:
    """Read nothing dated after `as_of`. `rebuild` says that settings or code changed, so take no shortcut."""
    raise NotImplementedError
