"""Keeps tonight's positions files before anything can fail, also if the settings have a typo."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from urllib.parse import unquote

import duckdb

from eigenmart.books.nights import HISTORY_AFTER
from eigenmart.errors import UserError
from eigenmart.prices.calendar import last_evening
from eigenmart.settings.books import BookReading, BookSettings, books_by_name
from eigenmart.settings.home import SETTINGS_FILE
from eigenmart.settings.loading import Settings, load_settings
from eigenmart.settings.operations import ScheduleSettings
from eigenmart.settings.universe import UniverseSettings
from eigenmart.tasks.book_files import BookFiles
from eigenmart.warehouse import journal, kept_files
from eigenmart.warehouse.kept_files import Sighting
from eigenmart.warehouse.releases import open_release
from eigenmart.warehouse.sql_files import read_sql

Key = tuple[str, str]  # a universe and a book
# A file that has left the settings is watched for this long, in case a slip in a name has taken it out.
_WATCHED_FOR = timedelta(days=7)


def load_settings_and_keep_books(
    home: Path, as_of: date | None, is_confirmed: bool, *, is_dry: bool = False
) -> tuple[Settings, dict[str, BookFiles]]:
    """Also returns each universe's files. With `is_dry` nothing is written, and tonight's are read where they lie."""
    try:
        settings = load_settings(home)
    except UserError:
        if not is_dry:
            keep_books(home, None, as_of, is_confirmed, is_dry)
        raise
    return settings, keep_books(home, settings, as_of, is_confirmed, is_dry)


def keep_books(
    home: Path, settings: Settings | None, as_of: date | None, is_confirmed: bool, is_dry: bool
) -> dict[str, BookFiles]:
    """`settings` is None if they are refused."""
    earlier, damaged = kept_files.read_sightings(home)
    last = {key: own[-1] for key, own in earlier.items()}
    newest = max(last.values(), key=lambda own: own.seen_at, default=None)
    timezone = settings.schedule.timezone if settings else newest.timezone if newest else ScheduleSettings().timezone
    evening = as_of or last_evening(datetime.now(UTC), timezone)
    blank = Sighting(
        universe="",
        book="",
        file="",
        copy="",
        seen_at=journal.now(),
        evening=evening,
        is_as_of=bool(as_of),
        timezone=timezone,
        named_on=evening,
        reading=None,
        is_confirmed=is_confirmed,
    )
    named = {
        (own.universe, own.book): own
        for own in (_named(settings, blank) if settings else _named_despite_a_typo(home, blank))
        if not kept_files.why_not_kept(home / own.file)
    }
    sightings = [*named.values(), *_no_longer_named(home, last, named, blank, has_settings=bool(settings))]
    if not is_dry:
        _adopt_waiting_copies(home, blank, earlier)
    # The run is about to refuse an --as-of that goes back, and today's file is not that day's.
    stored_until = _last_stored_days(home) if as_of and sightings else {}
    for sighting in sightings:
        seen = earlier.setdefault((sighting.universe, sighting.book), [])
        if evening >= stored_until.get(sighting.universe, date.min) and not _is_catching_up(home, sighting, seen):
            kept = sighting if is_dry else kept_files.keep(home, sighting, seen)
            if kept not in seen[-1:]:
                seen.append(kept)
    return {
        name: BookFiles(
            home,
            evening,
            {book: own for (universe, book), own in earlier.items() if universe == name},
            {book for universe, book in named if universe == name},
            damaged,
            is_dry,
        )
        for name in (settings.universes if settings else ())
    }


def _is_catching_up(home: Path, tonight: Sighting, seen: list[Sighting]) -> bool:
    """Whether --as-of goes back to a night that has been kept, so that today's file is of a later night."""
    was_seen_live = any(other.evening == tonight.evening and not other.is_as_of for other in seen)
    if tonight.is_as_of and was_seen_live and tonight.evening < last_evening(datetime.now(UTC), tonight.timezone):
        return True
    later = [other for other in seen if tonight.evening < other.evening and not other.is_beside_history]
    if not (tonight.is_as_of and later and any(other.evening <= tonight.evening for other in seen)):
        return False
    later = [
        other for other in later if other.filed_on or other.is_as_of or other.evening - tonight.evening <= HISTORY_AFTER
    ]
    has_its_own = any(other.evening == tonight.evening for other in seen)
    return any(has_its_own or kept_files.has_content_of(home / tonight.file, other) for other in later)


def _named(settings: Settings, blank: Sighting) -> Iterator[Sighting]:
    for universe, own in settings.universes.items():
        for name, book in own.holdings.items():
            yield replace(
                blank, universe=universe, book=name, file=book.file, copy=book.file, reading=_reading(own, book)
            )


def _reading(universe: UniverseSettings, book: BookSettings) -> dict[str, object]:
    spellings = {"date_order": book.date_order or universe.date_order, "decimal": book.decimal or universe.decimal}
    return book.model_copy(update=spellings).model_dump(include=set(BookReading.model_fields), exclude_defaults=True)


def _named_despite_a_typo(home: Path, blank: Sighting) -> list[Sighting]:
    """The files that can still be made out in settings that are refused."""
    found = []
    with suppress(OSError, ValueError, AttributeError, KeyError, RecursionError):
        universes = tomllib.loads((home / SETTINGS_FILE).read_text(encoding="utf-8-sig"))["universes"]
        for universe, own in universes.items():
            for name, book in books_by_name(own.get("holdings", {})).items():
                if isinstance(book, dict) and isinstance(file := book.get("file"), str):
                    found.append(replace(blank, universe=universe, book=name, file=file, copy=file))
    return found


def _no_longer_named(
    home: Path, last: dict[Key, Sighting], named: dict[Key, Sighting], blank: Sighting, has_settings: bool
) -> Iterator[Sighting]:
    """The files that the settings named until lately. Where the settings are sound, only those that have changed."""
    last_named = blank.evening if has_settings else max((seen.named_on for seen in last.values()), default=date.max)
    for key, own in last.items():
        is_watched = key not in named and own.named_on >= last_named - _WATCHED_FOR
        if not is_watched or kept_files.why_not_kept(home / own.file):
            continue
        if not (has_settings and kept_files.has_content_of(home / own.file, own)):
            yield replace(blank, universe=key[0], book=key[1], file=own.file, copy=own.file, named_on=own.named_on)


def _adopt_waiting_copies(home: Path, blank: Sighting, earlier: dict[Key, list[Sighting]]) -> None:
    """Move in the files of failed nights that a home in format 2 has under releases/waiting."""
    copies = sorted(home.glob("releases/waiting/universe-*/book-*/*????-??-??-book*"))
    stored_until = _last_stored_days(home) if copies else {}
    for copy in copies:
        universe, book = (unquote(folder.name.partition("-")[2]) for folder in (copy.parent.parent, copy.parent))
        evening = date.fromisoformat(copy.name.removeprefix("unread-")[:10])
        if evening > stored_until.get(universe, date.min) or copy.name.startswith("unread-"):
            written = datetime.fromtimestamp(copy.stat().st_mtime, UTC).replace(tzinfo=None)
            seen_at = written.isoformat(" ", "milliseconds")
            # The file's name does not say whether its evening came from the clock or from --as-of.
            is_as_of = abs(written.date() - evening) > timedelta(days=1)
            sighting = replace(
                blank,
                universe=universe,
                book=book,
                seen_at=seen_at,
                evening=evening,
                is_as_of=is_as_of,
                is_confirmed=False,
            )
            own = earlier.setdefault((universe, book), [])
            own.append(kept_files.keep(home, replace(sighting, file=copy.name, copy=str(copy)), own))
            copy.unlink()


def _last_stored_days(home: Path) -> dict[str, date]:
    with suppress(UserError, duckdb.Error), open_release(home) as connection:
        return dict(connection.sql(read_sql("queries/stored_universes")).fetchall())
    return {}
