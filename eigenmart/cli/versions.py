"""What `eigenmart diff` and `eigenmart prune` print."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection
from pydantic import ValidationError

from eigenmart.cli.terminal import grid_lines
from eigenmart.errors import UserError
from eigenmart.settings.loading import load_settings
from eigenmart.settings.universe import WITHOUT_EFFECT_ON_RESULTS, UniverseSettings
from eigenmart.warehouse.diff import TableDiff, diff_tables
from eigenmart.warehouse.migrations import stored_format
from eigenmart.warehouse.prune import plan_pruning, prune
from eigenmart.warehouse.releases import open_release, require_release
from eigenmart.warehouse.sql_files import read_sql
from eigenmart.words import count, some


def describe_diff(home: Path, run_a: int, run_b: int) -> str:
    with open_release(home) as connection:
        try:
            reasons = list(_reasons(connection, run_a, run_b))
        except duckdb.InvalidInputException as error:
            raise UserError(str(error).removeprefix("Invalid Input Error: ")) from None
        diffs = list(diff_tables(connection, run_a, run_b))
    if not diffs:
        return f"Runs {run_a} and {run_b} show the same tables."
    lines = [f"From run {run_a} to run {run_b}:", *(f"  {reason}" for reason in reasons)]
    for universe in sorted({diff.universe for diff in diffs}):
        header = [universe, "added", "removed", "changed", "dates", "largest change"]
        rows = [_table_row(diff) for diff in diffs if diff.universe == universe]
        lines += ["", *grid_lines(header, rows, [False, True, True, True, False, False])]
    return "\n".join(lines)


def _reasons(connection: DuckDBPyConnection, run_a: int, run_b: int) -> Iterator[str]:
    def ask(query: str) -> list[tuple[Any, ...]]:
        return connection.sql(read_sql(f"queries/{query}"), params={"a": run_a, "b": run_b}).fetchall()

    runs = {run_id: (json.loads(settings)["universes"], code) for run_id, settings, code in ask("diff_runs")}
    # Runs of format 1 recorded one day for all of a universe's causes, and no steps.
    has_steps = stored_format(connection) > 1
    steps = {(universe, cause): rest for universe, cause, *rest in ask("diff_steps")} if has_steps else {}
    causes = ask("diff_causes")
    for universe, cause, n_runs, first_run, dirty_from in causes:
        when = f"run {first_run}" if n_runs == 1 else f"{n_runs} runs"
        day, names = steps.get((universe, cause), (dirty_from, []))
        recomputed = f", recomputed from {day}" if day else ""
        yield f"{universe}: {cause} in {when}{recomputed}" + (f" ({', '.join(names)})" if names else "")
    (settings_a, code_a), (settings_b, code_b) = runs[run_a], runs[run_b]
    for universe in sorted(settings_a.keys() & settings_b.keys()):
        before, after = (_normalised(settings[universe]) for settings in (settings_a, settings_b))
        yield from _changed_settings(f"universes.{universe}", before, after)
    if code_a != code_b and any(cause == "code" for _, cause, *_ in causes):
        yield f"code: {code_a} -> {code_b}"


def _normalised(stored: dict[str, Any]) -> dict[str, Any]:
    """Returns a universe's settings as this version would store them, so that an upgrade shows as no edit."""
    # Settings that this version refuses are compared as they were stored.
    with suppress(ValidationError):
        stored = UniverseSettings.model_validate(stored).model_dump(mode="json", by_alias=True)
    return stored | dict.fromkeys(WITHOUT_EFFECT_ON_RESULTS)


def _changed_settings(name: str, before: Any, after: Any) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _changed_settings(f"{name}.{key}", before.get(key), after.get(key))
    elif before != after:
        yield f"{name}: {json.dumps(before, ensure_ascii=False)} -> {json.dumps(after, ensure_ascii=False)}"


def _table_row(diff: TableDiff) -> list[str]:
    counts = [f"{n:,}" for n in (diff.n_added, diff.n_removed, diff.n_changed)]
    days = " to ".join(dict.fromkeys(str(day) for day in (diff.first_day, diff.last_day) if day))
    largest = f"{diff.largest_change:.3g} in {diff.largest_column}" if diff.largest_change else ""
    return [f"  {diff.table}", *counts, days, largest]


def describe_prune(home: Path, keep: int | None, is_dry_run: bool) -> str:
    settings, size_before = load_settings(home).versions, _megabytes(home)
    if not (keep := keep or settings.keep_runs):
        return "Nothing was pruned. Say how many of the latest runs to keep, with --keep N or versions.keep_runs."
    pruning = (plan_pruning if is_dry_run else prune)(home, keep, settings.pinned_runs)
    kept = f"Kept: run {some([str(run) for run in reversed(pruning.kept_runs)], 10)}."
    dropped = count(len(pruning.dropped_runs), "run")
    if not pruning.dropped_runs and pruning.finishes_earlier_prune:
        outcome = f"{'Would finish' if is_dry_run else 'Finished'} a prune that was cut short. {kept}"
    elif not pruning.dropped_runs:
        outcome = f"Nothing to prune. {kept}"
    elif is_dry_run:
        outcome = f"Would prune {dropped}. {kept}"
    else:
        outcome = f"Pruned {dropped}. {kept} The warehouse went from {size_before} to {_megabytes(home)}."
    lines = [outcome, *pruning.cleanup.set_aside]
    if pruning.cleanup.failures:
        raise UserError("\n".join([*pruning.cleanup.failures, *lines]))
    return "\n".join(lines)


def _megabytes(home: Path) -> str:
    return f"{require_release(home).stat().st_size / 1e6:,.1f} MB"
