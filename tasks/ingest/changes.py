"""What a night changed, and so how far back the analyses must go."""

from dataclasses import dataclass, field
from datetime import date


@dataclass
class Changes:
    # The earliest day whose analyses may change; `date.min` for all, None for none.
    dirty_from: date | None = None
    # "new days", "corrected prices", "symbols" (added or removed), "membership", "sectors", "overrides", "holdings"
    causes: list[str] = field(default_factory=list)

    def add(self, cause: str, day: date | None) -> None:
        """Nothing happens without a day."""
        if day is None:
            return
        self.dirty_from = min(day, self.dirty_from or day)
        if cause not in self.causes:
            self.causes.append(cause)
