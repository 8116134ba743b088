"""The books' files that failed nights have set aside."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path


@dataclass(frozen=True)
class WaitingFiles:
    """A night is named by `--as-of`, or else by the last evening in the schedule's time zone."""

    tonight: date
    by_book: dict[str, dict[date, Path]] = field(default_factory=dict)  # and by night
