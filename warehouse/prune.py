"""Drops the versions that no kept run shows, and gives their space back."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from warehouse import releases
from warehouse.errors import UserError
from warehouse.lock import writer_lock
from warehouse.sql_files import read_sql


@dataclass(frozen=True)
class Pruning:
    kept_runs: list[int]
    dropped_runs: list[int]


def plan_pruning(home: Path, keep: int, pinned: Collection[int]) -> Pruning:
    """Keep the `keep` latest runs and the pinned ones."""
    with releases.open_release(home) as connection:
        runs = [run for (run,) in connection.sql(read_sql("versions/kept_runs")).fetchall()]
    if unknown := sorted(set(pinned) - set(runs)):
        raise UserError(
            f"versions.pinned_runs names run {unknown[0]}, which is unknown, failed or pruned. Nothing was pruned."
        )
    kept = {*runs[-keep:], *pinned}
    return Pruning(sorted(kept), sorted(set(runs) - kept))


def prune(home: Path, keep: int, pinned: Collection[int]) -> Pruning:
    releases.require_release(home)
    with writer_lock(home):
        releases.restore_link(home)
        source = releases.require_release(home)
        pruning = plan_pruning(home, keep, pinned)
        if not pruning.dropped_runs:
            return pruning
        if not releases.is_intact(source.parent):
            raise UserError(f"{source} was altered after it was published. `eigenmart run` replaces it; prune then.")
        run_id, revision = releases.release_number(source.parent)
        with releases.open_draft(home, run_id, revision + 1) as draft:
            _drop_versions(draft, pruning.kept_runs)
            draft.publish(compact=True)
        # The spare release must be a pruned one too, or the space would not come back.
        with releases.open_draft(home, run_id, revision + 2) as draft:
            draft.publish()
        return pruning


def _drop_versions(draft: releases.Draft, kept_runs: list[int]) -> None:
    connection = draft.connection
    connection.execute("update runs set is_kept = false where not list_contains($kept, run_id)", {"kept": kept_runs})
    # The file says which tables there are: it may be older than this code.
    for (table,) in connection.sql(read_sql("versions/history_tables")).fetchall():
        connection.execute(read_sql("versions/prune").format(table=table))
