"""Whether the last run went well, the limits hold and the data is fresh. It imports little: monitors call it often."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import duckdb
from duckdb import DuckDBPyConnection

from eigenmart.errors import UserError, describe_file_error
from eigenmart.prices.calendar import DAYS_TO_FIND_WEEK, count_closes, trading_week
from eigenmart.report.latest_limits import latest_limits
from eigenmart.report.unknowns import unchecked_limits
from eigenmart.warehouse import journal, releases
from eigenmart.warehouse.disk import lack_of_room
from eigenmart.warehouse.journal import Entry
from eigenmart.warehouse.older_releases import open_in_this_format
from eigenmart.warehouse.recovery import has_been_written_to
from eigenmart.warehouse.sql_files import read_sql
from eigenmart.words import count

_SYMBOLS_SHOWN = 10

Finding = tuple[str, bool]  # a line, and whether all is well with what it says


class _Universe(NamedTuple):
    """A row of the query status_universes."""

    name: str
    last_day: date | None
    stale_on: date
    n_members: int
    n_observed: int
    n_on_holiday: int
    n_without_prices: int
    last_days: list[date]
    holidays: list[date]
    checked_through: date
    n_closes_behind: int
    why_fixed: str | None


def read_status(home: Path, today: date) -> tuple[str, bool]:
    findings: list[Finding] = []
    try:
        for finding in chain(_runs(home), _warehouse(home, today), _link(home), _disk(home)):
            findings.append(finding)
    except (UserError, duckdb.Error) as error:
        findings.append((str(releases.unreadable(error) if isinstance(error, duckdb.Error) else error), False))
    except OSError as error:
        findings.append((describe_file_error(error), False))
    return "\n".join(line for line, _ in findings), all(is_well for _, is_well in findings)


def _runs(home: Path) -> Iterator[Finding]:
    """The last run that has ended, and any that is working."""
    run_ids = sorted({*journal.run_ids(home), releases.last_published_run(home)} - {0})
    if run_ids and (last := journal.read(home, run_ids[-1])) and last.status == "running":
        from eigenmart.warehouse.lock import is_locked

        if is_locked(home):
            yield f"Run {run_ids.pop()} has been working since {last.started_at[:16]} UTC.", True
    if not run_ids:
        return
    # Read again, since it may have ended in this very moment.
    if not (last := journal.read(home, run_ids[-1]) or _as_logged(home, run_ids[-1])):
        yield f"Run {run_ids[-1]} FAILED. Its file in the journal is empty or damaged, as after a full disk.", False
        return
    if last.status == "running":
        last.end_as_killed(has_published=releases.last_published_run(home) == last.run_id)
    outcome = {"completed": "completed", "partial": "was PARTIAL", "failed": "FAILED"}[last.status]
    yield f"Run {last.run_id}, started {last.started_at[:16]} UTC, {outcome}.", not last.error
    if last.error:
        yield textwrap.indent(last.error, "  "), False


def _as_logged(home: Path, run_id: int) -> Entry | None:
    with releases.open_release(home) as connection:
        rows = connection.sql(read_sql("queries/run_entry"), params={"run_id": run_id}).fetchall()
    return Entry(*rows[0]) if rows else None


def _link(home: Path) -> Iterator[Finding]:
    folders = releases.release_folders(home)
    if (linked := releases.linked_folder(home)) and linked in folders[:-1]:
        from eigenmart.warehouse.lock import is_locked

        if not is_locked(home):  # a run renames its release a moment before it links to it
            yield f"The link shows release {linked.name}, not {folders[-1].name}. `eigenmart run` mends that.", False


def _disk(home: Path) -> Iterator[Finding]:
    if (linked := releases.linked_folder(home)) and has_been_written_to(linked):
        changed = f"{linked / releases.DATABASE} has changed since it was published."
        yield f"{changed} Clients must open it read-only. `eigenmart run` checks its rows and recovers.", False
    if lack := lack_of_room(home):
        yield lack, False


def _warehouse(home: Path, today: date) -> Iterator[Finding]:
    with open_in_this_format(home) as connection:
        yield from _limits(connection)
        yield from _universes(connection, today)


def _limits(connection: DuckDBPyConnection) -> Iterator[Finding]:
    """A loss is over by the next day, and nothing can cure it, so only a limit fails: one broken or not checked."""
    for universe, _, day, kind, _, description in connection.sql(read_sql("queries/books/open_alerts")).fetchall():
        yield f"BREACH in {universe}, {day}: {description}", kind == "loss"
    by_book = defaultdict(list)
    for limit in latest_limits(connection):
        by_book[limit["universe"], limit["date"], limit["portfolio"]].append(limit)
    for (universe, day, book), own in sorted(by_book.items()):
        for line in unchecked_limits(own):
            yield f"NOT CHECKED in {universe}, {day}: Book {book} has limits that are not checked: {line}", False


def _universes(connection: DuckDBPyConnection, today: date) -> Iterator[Finding]:
    universes = connection.sql(read_sql("queries/status_universes"), params={"n_days": DAYS_TO_FIND_WEEK}).fetchall()
    problems = connection.sql(read_sql("queries/status_symbols")).fetchall()
    for universe in (_Universe(*row) for row in universes):
        yield _freshness(universe, today)
        own = [
            f"  {symbol}: {kind.replace('_', ' ')}. {why}"
            for name, symbol, kind, why in problems
            if name == universe.name
        ]
        yield from ((line, True) for line in own[:_SYMBOLS_SHOWN])
        if len(own) > _SYMBOLS_SHOWN:
            yield f"  and {len(own) - _SYMBOLS_SHOWN:,} more in symbol_problems", True


def _freshness(universe: _Universe, today: date) -> Finding:
    name, last_day, why_fixed = universe.name, universe.last_day, universe.why_fixed
    if last_day is None:
        return f"{name}: NO DATA", False
    is_stale = today >= universe.stale_on and not why_fixed
    age = f"STALE, {count((today - last_day).days, 'day')} old" if is_stale else why_fixed or "fresh"
    week, yesterday = trading_week(universe.last_days), today - timedelta(days=1)
    n_behind = universe.n_closes_behind + count_closes(universe.checked_through, yesterday, week, universe.holidays)
    if n_behind and not why_fixed:
        age = f"{age}, {count(n_behind, 'close')} behind".removeprefix("fresh, ")
    absent = {"on holiday": universe.n_on_holiday, "with no prices": universe.n_without_prices}
    traded = f"{universe.n_observed:,} of {count(universe.n_members, 'member')} traded"
    traded += "".join(f", {n:,} {why}" for why, n in absent.items() if n)
    return f"{name}: data through {last_day} ({age}); {traded}", not is_stale
