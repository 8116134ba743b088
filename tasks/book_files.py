"""A universe's kept positions files, and what their text says. Ingest and the positions step both read them."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache
from pathlib import Path

from eigenmart.books.statement import Statement
from eigenmart.errors import UserError
from eigenmart.prices.currencies import Quotes
from eigenmart.prices.names import Names
from eigenmart.readers.holdings import read_holdings
from eigenmart.readers.holdings.layout import Layout
from eigenmart.readers.refusals import failing_alone
from eigenmart.settings.books import BookReading
from eigenmart.warehouse import kept_files
from eigenmart.warehouse.kept_files import Sighting

_READINGS_REMEMBERED = 64


@dataclass(frozen=True)
class BookFiles:
    home: Path
    evening: date  # tonight's: --as-of, or else the last evening in the schedule's time zone
    sightings: dict[str, list[Sighting]] = field(default_factory=dict)  # by book, oldest first
    seen_tonight: set[str] = field(default_factory=set)  # the books whose last sighting is of the file that is set
    damaged: list[Path] = field(default_factory=list)  # records of sightings that cannot be read
    is_dry: bool = False

    def record(self, sighting: Sighting) -> None:
        if not self.is_dry:
            kept_files.record(self.home, sighting)


def readings_of(sightings: list[Sighting], number: int) -> list[BookReading]:
    """The settings to read a night's file with: first those of that night, and then each later edit of them.

    So a new `nav` or a new broker leaves earlier nights alone, and a setting that answers a refusal recovers them.
    """
    before = [own.reading for own in sightings[: number + 1] if own.reading is not None]
    after = [own.reading for own in sightings[number + 1 :] if own.reading is not None]
    distinct = {json.dumps(reading, sort_keys=True): reading for reading in (*before[-1:], *after)}
    return [BookReading.model_validate(reading) for reading in distinct.values()]


class BookReader:
    """`priced` are the symbols of the user's own price files, and empty for Yahoo."""

    def __init__(self, files: BookFiles, names: Names, priced: Collection[str]) -> None:
        self.files, self.names, self.priced = files, names, frozenset(priced)
        self._remembered = lru_cache(_READINGS_REMEMBERED)(self._read)

    def read(self, sighting: Sighting, reading: BookReading) -> list[Statement]:
        found = self._remembered(
            sighting.copy, sighting.file, reading.model_dump_json(include=set(BookReading.model_fields))
        )
        if isinstance(found, UserError):
            raise found
        return found

    def _read(self, copy: str, file: str, settings: str) -> list[Statement] | UserError:
        own, home = BookReading.model_validate_json(settings), self.files.home
        layout = Layout(own.account, own.columns or {}, own.classes, own.multipliers, own.date_order, own.decimal)
        try:
            with failing_alone(file):
                readings = read_holdings(home / copy, layout, self.priced)
        except UserError as error:
            return UserError(self.as_named(str(error), copy, file))
        return [
            replace(
                statement,
                base_currency=own.currency or statement.base_currency,
                doubts=tuple(
                    replace(doubt, question=self.as_named(doubt.question, copy, file)) for doubt in statement.doubts
                ),
            )
            for statement in readings
        ]

    def as_named(self, message: str, copy: str, file: str) -> str:
        """The user knows the file by the name in the settings, and not by that of its copy."""
        return message.replace(str(self.files.home / copy), file)


@dataclass(frozen=True)
class Handover:
    """What ingest has learned from tonight's sources that the positions step needs, and that no table holds."""

    reader: BookReader  # knows how the price source spells and renames tickers
    as_of: date | None
    checked_through: date | None  # the last day whose close was due
    stored_until: date  # the last trading day before this run
    # The quotes of the source of exchange rates: all that a file has, or those of one currency from Yahoo.
    rate_quotes: Callable[[str | None], Quotes]
