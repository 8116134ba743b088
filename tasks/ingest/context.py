"""What ingest is handed besides what every step gets, and what it hands on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from eigenmart.tasks.book_files import BookFiles, Handover
from eigenmart.tasks.context import StepContext


@dataclass(frozen=True)
class Lateness:
    checked_through: date | None  # the last day whose close was due
    n_closes: int  # how many of those are missing

    @property
    def may_catch_up(self) -> bool:
        """A feed that is further behind has stopped, and waiting a few hours will not help."""
        return 0 < self.n_closes <= 3


@dataclass(kw_only=True)
class IngestContext(StepContext):
    as_of: date | None  # nothing dated later is read
    accepts_losses: bool = False
    cache_home: Path | None = None  # takes the place of `home` for every cache and scratch folder
    is_offline: bool = False  # nothing is asked of Yahoo, and what earlier runs have downloaded is used instead
    book_files: BookFiles
    # Given the trading days and the upcoming holidays, for a source that does not tell which closes are due.
    lateness_by_the_clock: Callable[[list[date], set[date]], Lateness] = lambda *_: Lateness(None, 0)
    lateness: Lateness = Lateness(None, 0)  # for it to fill in
    handover: Handover = field(init=False)  # for it to fill in
    is_unfinished: bool = False  # a rate limit has left downloads for a later run

    @property
    def latest_possible_day(self) -> date:
        """Today where it is latest, just west of the date line."""
        return date.max if self.settings.simulated else (datetime.now(UTC) + timedelta(hours=14)).date()
