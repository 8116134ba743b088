"""Splits a step's work into batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TypeVar

Item = TypeVar("Item")


@dataclass(frozen=True)
class DateBatch:
    """Days to compute, and the range of dates whose stored rows they replace."""

    days: list[date]
    since: date
    until: date | None


def batched(items: Sequence[Item], size: int) -> list[list[Item]]:
    return [list(items[start : start + size]) for start in range(0, len(items), size)]


def batches_from(since: date, days: Sequence[date], size: int) -> list[DateBatch]:
    return covering(since, batched(days, size))


def covering(since: date, groups: list[list[date]]) -> list[DateBatch]:
    """The ranges cover every date from `since`, so that rows of days which are no longer computed get retired."""
    groups = groups or [[]]
    starts = [since, *(group[0] for group in groups[1:])]
    ends = [*(start - timedelta(days=1) for start in starts[1:]), None]
    return [DateBatch(*batch) for batch in zip(groups, starts, ends, strict=True)]
