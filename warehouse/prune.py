"""Drops the versions that no kept run shows, and gives their space back."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from eigenmart.errors import UserError
from eigenmart.warehouse import releases
from eigenmart.warehouse.drafts import Draft, open_draft
from eigenmart.warehouse.lock import writer_lock
from eigenmart.warehouse.old_releases import PRUNED, Cleanup, why_not_deleted
from eigenmart.warehouse.past_runs import kept_runs
from eigenmart.warehouse.recovery import is_intact
from eigenmart.warehouse.sql_files import read_sql


@dataclass(frozen=True)
class Pruning:
    kept_runs: list[int]
    dropped_runs: list[int]
    finishes_earlier_prune: bool  # A prune was killed before it had deleted the releases that it replaced.
    cleanup: Cleanup = field(default_factory=Cleanup)


def plan_pruning(home: Path, keep: int, pinned: Collection[int]) -> Pruning:
    """Keep the `keep` latest runs and the pinned ones."""
    with releases.open_release(home) as connection:
        runs = kept_runs(connection)
    if unknown := sorted(set(pinned) - set(runs)):
        raise UserError(
            f"versions.pinned_runs names run {unknown[0]}, which is unknown, failed or pruned. Nothing was pruned."
        )
    kept = {*runs[-keep:], *pinned}
    others = set(releases.release_folders(home)) - {releases.linked_folder(home)}
    return Pruning(sorted(kept), sorted(set(runs) - kept), any((old / PRUNED).exists() for old in others))


def prune(home: Path, keep: int, pinned: Collection[int]) -> Pruning:
    releases.require_release(home)
    with writer_lock(home):
        pruning, source = plan_pruning(home, keep, pinned), releases.linked_folder(home)
        if not (pruning.dropped_runs or pruning.finishes_earlier_prune):
            return pruning
        if not (source and [source] == releases.release_folders(home)[-1:] and is_intact(source)):
            raise UserError(
                f"{home / releases.DATABASE} is not the newest release as it was published. "
                "`eigenmart run` recovers from the newest sound one; prune then."
            )
        run_id, revision = releases.release_number(source)
        with open_draft(home, run_id, revision + 1) as draft:
            _drop_versions(draft, pruning.kept_runs)
            for old in releases.release_folders(home):
                if not why_not_deleted(old, draft.base_runs):
                    with suppress(OSError):  # Another account's release is then set aside, and the outcome names it.
                        (old / PRUNED).touch()
            first = draft.publish(compact=True)
        # The spare release must be a pruned one too, or the space would not come back.
        with open_draft(home, run_id, revision + 2) as draft:
            second = draft.publish()
        return replace(pruning, cleanup=Cleanup(first.set_aside + second.set_aside, second.failures))


def _drop_versions(draft: Draft, kept: list[int]) -> None:
    connection = draft.connection
    connection.execute("update runs set is_kept = false where not list_contains($kept, run_id)", {"kept": kept})
    # The file says which tables there are: it may be older than this code.
    for (table,) in connection.sql(read_sql("versions/history_tables")).fetchall():
        # `universes` is small, and says which bars came from Yahoo.
        if table != "universes":
            spared = read_sql("versions/spare_yahoo_bars") if table == "prices" else ""
            connection.execute(read_sql("versions/prune").format(table=table) + spared)
