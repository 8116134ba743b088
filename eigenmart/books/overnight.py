"""Tonight's book against last night's.

Trades and deposits change a book in any way at all, so a difference alone proves nothing. Two kinds of change are
refused, since a damaged export makes them and an account hardly ever does.
"""

import polars as pl

from eigenmart.books.checks import NO_CHECKS, as_checks
from eigenmart.books.quotes import Quotes, with_closes
from eigenmart.books.record import Record
from eigenmart.books.refusals import UnreconciledError
from eigenmart.words import some

_LEAST_LOSS = 0.05
_LEAST_FACTOR = 5
_SAME_VALUE = 0.1
_LOST_DIGIT = 0.11  # a tenth, with room for a broker's prices
_IF_MEANT = "If the file is right, run once with --accept-losses."


def overnight_checks(before: Record, tonight: Record, quotes: Quotes, file: str, is_proved: bool) -> pl.DataFrame:
    """Each record has one snapshot. `is_proved` if tonight's adds up to a stated total, or is confirmed."""
    snapshots = pl.concat([before.snapshots, tonight.snapshots], how="diagonal_relaxed")
    is_of_nav = (pl.col("unit") == "weight") & pl.col("account_value_source").ne_missing("weights")
    is_of_nav &= pl.col("account_value_source").ne_missing("file")
    if snapshots["currency"].drop_nulls().n_unique() > 1 or snapshots.select(is_of_nav.any()).item():
        return NO_CHECKS
    day = tonight.snapshots["date"].item()
    then, now = with_closes(before.positions, quotes), with_closes(before.positions.with_columns(date=day), quotes)
    growth = (now["return_index"] / then["return_index"]).fill_null(1)
    drifted = pl.col("value") * pl.when(kind="security").then(growth).otherwise(1)
    both = then.select("kind", "symbol", shares_then="shares", drifted=drifted, was_held=True).join(
        tonight.positions.select("kind", "symbol", "shares", "value", is_held=True),
        on=["kind", "symbol"],
        how="full",
        coalesce=True,
    )
    expected, found = float(both["drifted"].sum()), float(both["value"].sum())
    fault = None if is_proved else _cut_short(both, expected, found) or _rescaled(both)
    row = {"date": day, "subject": "all", "expected": expected, "found": found, "is_passed": not fault}
    checks = as_checks(pl.DataFrame([row]), "last_night")
    if fault:
        then_day = before.snapshots["date"].item()
        raise UnreconciledError(f"{file} does not reconcile with the book of {then_day}: {fault} {_IF_MEANT}", checks)
    return checks


def _cut_short(both: pl.DataFrame, expected: float, found: float) -> str | None:
    """Lines or their last digits are gone, nothing else was traded, and no cash has come in for them."""
    has_lost_digits = (pl.col("kind") == "security") & (pl.col("value").abs() < _LOST_DIGIT * pl.col("drifted").abs())
    is_gone = pl.col("is_held").is_null() | has_lost_digits.fill_null(False)
    gone, kept = both.filter(is_gone), both.filter(~is_gone, kind="security")
    is_same = pl.coalesce(
        pl.col("shares") == pl.col("shares_then"), (pl.col("value") / pl.col("drifted") - 1).abs() < _SAME_VALUE
    )
    is_untraded = both["was_held"].null_count() == 0 and kept.select(is_same.fill_null(False).all()).item()
    had_cash = both.filter("was_held", kind="cash")["drifted"].count() > 0
    if not (gone.height and is_untraded and had_cash and abs(found - expected) > _LEAST_LOSS * abs(expected)):
        return None
    lost = float(gone["drifted"].sum())
    if abs(found - expected + lost) > abs(lost) / 2:
        return None
    return (
        f"it lacks all or nearly all of {some(sorted(gone['symbol']), 3)}, and no cash makes up for that, so its lines "
        f"add up to {found:,.0f} instead of {expected:,.0f}. If it was cut short, export it again."
    )


def _rescaled(both: pl.DataFrame) -> str | None:
    """Every value has changed by one large or negative factor, as with another currency, unit or sign."""
    held = both.filter(pl.col("kind") == "security", pl.col("drifted").ne_missing(0))
    factors = held["value"] / held["drifted"]
    if len(factors) < 2 or factors.null_count() or not isinstance(factor := factors.median(), float) or not factor:
        return None
    is_large = not 1 / _LEAST_FACTOR < factor < _LEAST_FACTOR and not held["shares"].count()
    if not (factor < 0 or is_large) or not ((factors / factor - 1).abs() < _SAME_VALUE).all():
        return None
    return (
        f"every position is worth {factor:.3g} times what it was. If the values are now in another currency, "
        'name it, as in currency = "SEK".'
    )
