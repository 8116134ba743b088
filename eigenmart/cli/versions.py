"""What `eigenmart diff` and `eigenmart prune` print."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection

from flows.settings import load_settings
from tasks.words import count, some
from warehouse.diff import TableDiff, diff_tables
from warehouse.errors import UserError
from warehouse.prune import plan_pruning, prune
from warehouse.releases import open_release, require_release
from warehouse.sql_files import read_sql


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
        lines += ["", f"{universe:<26}{'added':>11}{'removed':>11}{'changed':>11}  {'dates':<26}largest change"]
        lines += [_table_line(diff) for diff in diffs if diff.universe == universe]
    return "\n".join(lines)


def _reasons(connection: DuckDBPyConnection, run_a: int, run_b: int) -> Iterator[str]:
    def ask(query: str) -> list[tuple[Any, ...]]:
        return connection.sql(read_sql(f"queries/{query}"), params={"a": run_a, "b": run_b}).fetchall()

    runs = {run_id: (json.loads(settings)["universes"], code) for run_id, settings, code in ask("diff_runs")}
    for universe, cause, n_runs, first_run, dirty_from in ask("diff_causes"):
        when = f"run {first_run}" if n_runs == 1 else f"{n_runs} runs"
        yield f"{universe}: {cause} in {when}" + (f", recomputed from {dirty_from}" if dirty_from else "")
    (settings_a, code_a), (settings_b, code_b) = runs[run_a], runs[run_b]
    for universe in sorted(settings_a.keys() & settings_b.keys()):
        yield from _changed_settings(f"universes.{universe}", settings_a[universe], settings_b[universe])
    if code_a != code_b:
        yield f"code: {code_a} -> {code_b}"


def _changed_settings(name: str, before: Any, after: Any) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _changed_settings(f"{name}.{key}", before.get(key), after.get(key))
    elif before != after:
        yield f"{name}: {json.dumps(before, ensure_ascii=False)} -> {json.dumps(after, ensure_ascii=False)}"


def _table_line(diff: TableDiff) -> str:
    counts = "".join(f"{n:>11,}" for n in (diff.n_added, diff.n_removed, diff.n_changed))
    days = " to ".join(dict.fromkeys(str(day) for day in (diff.first_day, diff.last_day) if day))
    largest = f"{diff.largest_change:.3g} in {diff.largest_column}" if diff.largest_change else ""
    return f"  {diff.table:<24}{counts}  {days:<26}{largest}".rstrip()


def describe_prune(home: Path, keep: int | None, is_dry_run: bool) -> str:
    settings, size_before = load_settings(home).versions, _megabytes(home)
    pruning = (plan_pruning if is_dry_run else prune)(home, keep or settings.keep_runs, settings.pinned_runs)
    kept = f"Kept: run {some([str(run) for run in reversed(pruning.kept_runs)], 10)}."
    if not pruning.dropped_runs:
        return f"Nothing to prune. {kept}"
    dropped = count(len(pruning.dropped_runs), "run")
    if is_dry_run:
        return f"Would prune {dropped}. {kept}"
    return f"Pruned {dropped}. {kept} The warehouse went from {size_before} to {_megabytes(home)}."


def _megabytes(home: Path) -> str:
    return f"{require_release(home).stat().st_size / 1e6:,.1f} MB"
