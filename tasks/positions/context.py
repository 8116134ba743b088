"""What the positions step is handed, besides what every analysis gets."""

from dataclasses import dataclass
from datetime import date

from eigenmart.tasks.book_files import BookReader, Handover
from eigenmart.tasks.context import AnalysisContext


@dataclass(kw_only=True)
class PositionsContext(AnalysisContext):
    ingested: Handover

    @property
    def reader(self) -> BookReader:
        return self.ingested.reader

    @property
    def stored_until(self) -> date:
        return self.ingested.stored_until

    @property
    def last_day(self) -> date:
        return self.calendar.days[-1]
