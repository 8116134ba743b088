"""Refuses to work out orders from positions that are in doubt. Each refusal says how to cure it."""

from datetime import date

import polars as pl

from eigenmart.errors import UserError
from eigenmart.report.unknowns import failed_checks
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.orders.splits import Splits
from eigenmart.words import some

_CHECK_CURE = "`eigenmart check` says what to set or to correct"


def require_known_positions(step: AnalysisContext, name: str, day: date, lines: pl.DataFrame, splits: Splits) -> None:
    """Raises unless the book's `lines` on that day can be trusted."""
    if day == step.calendar.days[-1] and step.read("books", portfolio=name)["error"].item():
        raise UserError(f"its file could not be read, so what it holds is unknown. {_CHECK_CURE}")
    if failed := step.query("books/failed_checks", portfolio=name, day=day).to_dicts():
        raise UserError(f"it fails its checks: {failed_checks(failed)}. {_CHECK_CURE}")
    if lines["currency"][0] not in (None, step.currency or lines["currency"][0]):
        raise UserError(f"its positions were valued in {lines['currency'][0]}. Export them again")
    if doubts := [f"{symbol} on {split_on}" for symbol, split_on in splits.in_doubt(lines, day)]:
        raise UserError(
            f"a holding may have split, so its count of shares is in doubt: {some(doubts, 3)}. "
            "Decide it in the overrides file, with its ratio as split, or 1 if the move was real"
        )
    has_expired = pl.col("expiry").is_between("changed_on", day, closed="left") & pl.col("shares").ne_missing(0)
    if expired := lines.filter(has_expired, kind="option")["symbol"].to_list():
        raise UserError(
            f"{some(expired, 3)} expired after its positions were written down, and may have become shares or cash. "
            "Export them again"
        )
    is_written = pl.min_horizontal("shares", "amount") < 0
    if unplaced := lines.filter(is_written, pl.col("written_on").is_null(), kind="option")["symbol"].to_list():
        raise UserError(
            f"nothing says which stock {some(unplaced, 3)} is written on, so any sale might leave it uncovered. "
            "Give the file a column named underlying"
        )
