"""Whether the last run went well and the data is fresh. Monitors call this often, so it imports little."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

from tasks.words import count
from warehouse import journal
from warehouse.journal import Entry
from warehouse.releases import current_release, last_published_run, open_release
from warehouse.sql_files import read_sql

_SYMBOLS_SHOWN = 10

Finding = tuple[str, bool]  # a line, and whether all is well with what it says


def read_status(home: Path, today: date) -> tuple[str, bool]:
    findings = list(_runs(home))
    if current_release(home) or not findings:
        findings += _universes(home, today)
    else:
        findings.append((f"There is no warehouse in {home}.", False))
    return "\n".join(line for line, _ in findings), all(is_well for _, is_well in findings)


def _runs(home: Path) -> Iterator[Finding]:
    """The last run that has ended, and any that is working."""
    entries = [journal.read(home, run_id) for run_id in journal.run_ids(home)[-2:]]
    if entries and entries[-1].status == "running":
        from warehouse.lock import is_locked

        if is_locked(home):
            working = entries.pop()
            yield f"Run {working.run_id} has been working since {working.started_at[:16]} UTC.", True
        else:  # it may have ended in this very moment
            entries[-1] = journal.read(home, entries[-1].run_id)
    if entries:
        last = _as_ended(home, entries[-1])
        outcome = {"completed": "completed", "partial": "was PARTIAL", "failed": "FAILED"}[last.status]
        yield f"Run {last.run_id}, started {last.started_at[:16]} UTC, {outcome}.", not last.error
        if last.error:
            yield textwrap.indent(last.error, "  "), False


def _as_ended(home: Path, entry: Entry) -> Entry:
    if entry.status != "running":
        return entry
    if last_published_run(home) == entry.run_id:
        return replace(entry, status="completed", error="It was killed after it had published.")
    return replace(entry, status="failed", error=journal.KILLED)


def _universes(home: Path, today: date) -> Iterator[Finding]:
    with open_release(home) as connection:
        universes = connection.sql(read_sql("queries/status_universes")).fetchall()
        problems = connection.sql(read_sql("queries/status_symbols")).fetchall()
    for name, last_day, stale_on, n_members, n_observed, why_fixed in universes:
        if last_day is None:
            yield f"{name}: NO DATA", False
            continue
        is_stale = today >= stale_on and not why_fixed
        age = f"STALE, {count((today - last_day).days, 'day')} old" if is_stale else why_fixed or "fresh"
        traded = f"{n_observed:,} of {count(n_members, 'member')} traded"
        yield f"{name}: data through {last_day} ({age}); {traded}", not is_stale
        own = [f"  {symbol}: {kind.replace('_', ' ')}. {why}" for where, symbol, kind, why in problems if where == name]
        yield from ((line, True) for line in own[:_SYMBOLS_SHOWN])
        if len(own) > _SYMBOLS_SHOWN:
            yield f"  and {len(own) - _SYMBOLS_SHOWN:,} more in symbol_problems", True
