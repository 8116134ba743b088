"""Copies of the books' files, which wait until a run has published their universe.

A night that fails publishes nothing, and by the next the user has overwritten the file.
"""

import os
import shutil
from collections.abc import Mapping
from datetime import UTC, date, datetime
from pathlib import Path
from urllib.parse import quote

from eigenmart.prices.calendar import last_evening
from eigenmart.settings.books import BookSettings
from eigenmart.settings.loading import Settings
from eigenmart.tasks.waiting import WaitingFiles

_COPY = "????-??-??-book*"


def _day_of(copy: Path) -> date:
    return date.fromisoformat(copy.name[:10])


def _folder(home: Path, universe: str) -> Path:
    return home / "releases" / "waiting" / f"universe-{quote(universe, safe='')}"


def set_books_aside(home: Path, settings: Settings, as_of: date | None) -> dict[str, WaitingFiles]:
    """Copy tonight's files, under the last day whose close is due. Returns those of other days, by universe."""
    day = as_of or last_evening(datetime.now(UTC), settings.schedule.timezone)
    return {name: _set_aside(home, name, universe.holdings, day) for name, universe in settings.universes.items()}


def _set_aside(home: Path, universe: str, books: Mapping[str, BookSettings], day: date) -> WaitingFiles:
    waiting = {}
    for name, book in books.items():
        folder, file = _folder(home, universe) / f"book-{quote(name, safe='')}", home / book.file
        copies = {_day_of(copy): copy for copy in sorted(folder.glob(_COPY)) if _day_of(copy) <= day}
        # Why a file cannot be read is for its reader to say.
        if os.access(file, os.R_OK) and file.is_file():
            folder.mkdir(parents=True, exist_ok=True)
            tonights = Path(shutil.copy(file, folder / "copying")).replace(
                folder / f"{day}-book{''.join(file.suffixes)}"
            )
            if (replaced := copies.pop(day, tonights)) != tonights:
                replaced.unlink()
        waiting[name] = copies
    return WaitingFiles(day, waiting)


def discard_books(home: Path, universe: str, as_of: date | None) -> None:
    """Call it once the universe is published."""
    for copy in _folder(home, universe).glob(f"*/{_COPY}"):
        if _day_of(copy) <= (as_of or date.max):
            copy.unlink()
