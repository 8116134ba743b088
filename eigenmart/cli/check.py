"""`eigenmart check`: how each file is understood, whether each book adds up, and what to set."""

import csv
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Literal

import polars as pl

from eigenmart.books.remarks import describe_checks, describe_reading, describe_value
from eigenmart.cli.query import UnixLines, printable
from eigenmart.errors import UserError
from eigenmart.flows.keeping import load_settings_and_keep_books
from eigenmart.prices.names import Names
from eigenmart.prices.renaming import Tickers
from eigenmart.settings.universe import UniverseSettings
from eigenmart.tasks.book_files import BookFiles, BookReader, readings_of
from eigenmart.tasks.ingest.understanding import describe_files
from eigenmart.tasks.ingest.yahoo_stored import NotDownloadedError
from eigenmart.tasks.positions.books import Outcome
from eigenmart.tasks.rehearsal import Rehearsal, rehearse
from eigenmart.warehouse.kept_files import why_not_kept
from eigenmart.warehouse.spreadsheets import as_inert
from eigenmart.words import count

Status = Literal["ok", "not checked", "problem", "refused"]


@dataclass(frozen=True)
class Finding:
    universe: str
    subject: str  # a kind of file such as prices, a book, or the files together
    file: str
    status: Status
    lines: list[str]


def print_check(home: Path, output: Literal["table", "csv", "json"]) -> bool:
    """Returns whether a run would take every file."""
    settings, book_files = load_settings_and_keep_books(home, as_of=None, is_confirmed=False, is_dry=True)
    with rehearse(home) as rehearsal:
        findings = [
            finding
            for name, universe in settings.universes.items()
            for finding in _check_universe(rehearsal, name, universe, book_files[name])
        ]
    faults = [own for own in findings if own.status in ("problem", "refused")]
    if output == "json":
        print(json.dumps(list(map(asdict, findings)), ensure_ascii=False))
    elif output == "csv":
        rows = ([own.universe, own.subject, own.file, own.status, " ".join(own.lines)] for own in findings)
        header = [field.name for field in fields(Finding)]
        csv.writer(UnixLines()).writerows([header, *(list(map(as_inert, row)) for row in rows)])
    else:
        for own in findings:
            status = own.status.upper() if own in faults else own.status
            print(printable(f"{own.universe}, {', '.join(filter(None, (own.subject, own.file)))}: {status}"))
            print(*(f"  {printable(line)}\n" for text in own.lines for line in text.splitlines()), sep="")
        print(f"Found {count(len(faults), 'fault')}." if faults else "A run would refuse no file.")
    return not faults


def _check_universe(rehearsal: Rehearsal, name: str, settings: UniverseSettings, files: BookFiles) -> Iterator[Finding]:
    reports = describe_files(rehearsal.home, name, settings, rehearsal.scratch)
    for report in reports:
        lines = [*report.understood, *filter(None, [report.error])]
        yield Finding(name, report.kind, report.file, "refused" if report.error else "ok", lines)

    def is_new(text: str) -> bool:
        """Ingest meets the same refusals again, and puts the file's name before the same notes."""
        errors = [line for report in reports for line in (report.error or "").splitlines()]
        notes = {line.strip(" .").casefold() for report in reports for line in report.understood}
        bare = {own.strip(" .").casefold() for own in (text, text.partition(": ")[2])}
        return not (any(error in text for error in errors) or notes & bare)

    try:
        ingest = rehearsal.ingest(name, settings, files)
    except UserError as error:
        if is_new(str(error)):
            status: Status = "not checked" if isinstance(error, NotDownloadedError) else "refused"
            yield Finding(name, "the files together", "", status, [str(error)])
        yield from _books_without_prices(name, settings, files)
        return
    warnings, notes = list(filter(is_new, ingest.warnings)), list(filter(is_new, ingest.notes))
    summary = f"The universe has prices through {ingest.read('trading_days')['date'].max()!s}."
    yield Finding(name, "the files together", "", "problem" if warnings else "ok", [summary, *notes, *warnings])
    if settings.holdings:
        step, outcomes = rehearsal.positions(ingest, settings)
        for book, outcome in outcomes.items():
            yield _book(name, book, settings, outcome, step.reader)
        if others := [text for text in step.warnings if not any(text in own.warnings for own in outcomes.values())]:
            yield Finding(name, "the books together", "", "problem", others)


def _book(universe: str, name: str, settings: UniverseSettings, outcome: Outcome, reader: BookReader) -> Finding:
    subject, file = f"book {name}", settings.holdings[name].file
    if not outcome.accepted:
        understood, _ = _as_text(name, file, reader)
        return Finding(universe, subject, file, "refused", [*understood, outcome.error or ""])
    valuation = outcome.accepted.valuation
    lines = [
        *describe_reading(valuation.statement),
        describe_value(valuation),
        describe_checks(outcome.accepted.checks),
    ]
    lines += [note[0].upper() + note[1:] for note in outcome.accepted.notes]
    status: Status = "problem" if outcome.warnings else "ok"
    if settings.is_yahoo and valuation.lines.filter(pl.col("close").is_null(), kind="security").height:
        lines.append("Some symbols have no stored prices. A run asks Yahoo for them, and then checks those lines.")
        return Finding(universe, subject, file, "not checked", lines)
    return Finding(universe, subject, file, status, [*lines, *outcome.warnings])


def _books_without_prices(universe: str, settings: UniverseSettings, files: BookFiles) -> Iterator[Finding]:
    reader = BookReader(files, Names(str, Tickers()), ())
    for name, book in settings.holdings.items():
        understood, error = _as_text(name, book.file, reader)
        verdict = error or "Whether it adds up is checked once the universe has prices."
        yield Finding(
            universe, f"book {name}", book.file, "refused" if error else "not checked", [*understood, verdict]
        )


def _as_text(name: str, file: str, reader: BookReader) -> tuple[list[str], str | None]:
    """How the file's text is understood, or why it is refused."""
    if name not in reader.files.seen_tonight:
        return [], why_not_kept(reader.files.home / file)
    sightings = reader.files.sightings[name]
    try:
        readings = reader.read(sightings[-1], readings_of(sightings, len(sightings) - 1)[0])
    except UserError as error:
        return [], str(error)
    return describe_reading(readings[0]), None
