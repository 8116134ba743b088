"""Whether a book has acted on an earlier rebalance, which shows as a change in its positions."""

import math
from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl

from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.orders.splits import Splits
from eigenmart.words import some

Line = dict[str, Any]  # a row of `orders/snapshots.sql`
# A book whose first positions come within this many trading days of a rebalance has only just missed it.
_DAYS_TO_JOIN = 5
# Without counts of shares, dividends and a broker's own prices may move a position by this much with no trade.
_VALUE_SLACK = 0.03
# Files round their weights.
_WEIGHT_SLACK = 0.001
# Fees and rounding move the cash a little, so it may fall short by this share of the purchases.
_CASH_SLACK = 0.01


@dataclass(frozen=True)
class Overdue:
    has_orders: bool  # whether the rebalance day has orders that start from the positions that the book still has
    shown_on: date | None  # as in overdue_rebalances


def days_first_shown(step: AnalysisContext, summaries: list[dict[str, Any]]) -> dict[tuple[str, date], date]:
    """Returns the night on which orders were first shown, by book and rebalance day, for those that came late.

    It compares tonight's `summaries` with the stored ones, which must not have been replaced yet. A first build has
    nothing to compare with, and takes all orders as shown on their own day.
    """
    carried = step.read("overdue_rebalances", ["portfolio", "decided_on", "shown_on"]).drop_nulls()
    stored = step.read("order_summaries", ["portfolio", "date", "problem"], since=step.since)
    was_refused = {(name, day): problem is not None for name, day, problem in stored.rows()}
    worked_out = [(summary["portfolio"], summary["date"]) for summary in summaries if summary["problem"] is None]
    late = [(name, day) for name, day in worked_out if was_refused.get((name, day), day > step.recent)]
    # A file with a history of its own keeps no nights, and must give the same result however its nights were run.
    snapshots = step.read("book_snapshots", ["portfolio", "date", "is_kept"])
    newest = dict(snapshots.filter(pl.col("is_kept").any().over("portfolio")).drop("is_kept").rows())
    # While the prices lag, tonight's file is newer than the last close.
    tonight = {(name, day): max(step.calendar.days[-1], newest[name]) for name, day in late if name in newest}
    return {(name, day): shown_on for name, day, shown_on in carried.rows()} | tonight


def overdue_since(step: AnalysisContext, name: str, day: date, shown_on: date | None) -> Overdue | None:
    """None if the book has nothing left to do for the rebalance of `day`, which is before tonight."""
    lines = step.query("orders/snapshots", portfolio=name, day=day)
    if lines.is_empty():
        return None
    snapshots, splits = lines.partition_by("applies_from"), Splits.of(step, lines["underlying"], lines["date"][0])
    summaries = step.read("order_summaries", since=day, until=day, portfolio=name)
    if summaries.is_empty():
        days_later = step.calendar.position(lines["applies_from"][0]) - step.calendar.position(day)
        if not 0 < days_later <= _DAYS_TO_JOIN:
            return None
    told = _snapshots_once_told(step, name, day, snapshots)
    if _has_changed(_snapshots_from(shown_on or date.min, told), splits):
        return None
    if shown_on and shown_on <= step.calendar.days[-1] and not _has_changed(told, splits):
        shown_on = None
    has_orders = bool(summaries["n_orders"].count()) and summaries["problem"].item() is None
    has_orders = has_orders and _is_unchanged(snapshots[0], snapshots[-1], splits)
    return None if has_orders and not summaries["n_orders"].item() else Overdue(has_orders, shown_on)


def why_void(step: AnalysisContext, name: str, day: date, cash: float | None) -> str | None:
    """Says why the orders of `day` no longer apply, although the positions are the same. `cash` is tonight's."""
    ordered = step.read("orders", ["symbol"], since=day, until=day, portfolio=name)["symbol"]
    if split := Splits.of(step, ordered, day).symbols_after(day):
        return f"a later split, or a possible one, changes the counts of shares of {some(split, 3)}"
    stored = step.read("order_summaries", since=day, until=day, portfolio=name).row(0, named=True)
    # The cash of a file of weights is a share of a fixed `nav`, and so moves with every price.
    if step.read("book_snapshots", ["unit"], portfolio=name)["unit"][-1] == "weight":
        return None
    # The orders can do without the cash that they would have left over.
    needed = stored["cash_before"] - max(stored["cash_after"], 0)
    if cash is not None and stored["bought"] and needed - cash > _CASH_SLACK * stored["bought"]:
        return f"the cash has fallen from {stored['cash_before']:z,.0f} to {cash:z,.0f}"
    return None


def _snapshots_once_told(
    step: AnalysisContext, name: str, day: date, snapshots: list[pl.DataFrame]
) -> list[pl.DataFrame]:
    """The snapshots from the first one that the user can have had orders for. An earlier change is no sign of trading.

    Every run files an undated book. So if its last snapshot is older than `day`, no run accepted its file on that day.
    """
    if snapshots[0]["is_dated"][0] and step.query("books/failed_checks", portfolio=name, day=day).is_empty():
        return snapshots
    return [own for own in snapshots if own["applies_from"][0] >= day and own["is_sound"][0]]


def _snapshots_from(day: date, snapshots: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """Returns the snapshot that the book holds on `day`, and the later ones."""
    n_started = sum(snapshot["applies_from"][0] <= day for snapshot in snapshots)
    return snapshots[max(n_started - 1, 0) :]


def _has_changed(snapshots: list[pl.DataFrame], splits: Splits) -> bool:
    return not all(_is_unchanged(snapshots[0], later, splits) for later in snapshots[1:])


def _is_unchanged(before: pl.DataFrame, after: pl.DataFrame, splits: Splits) -> bool:
    """Whether two snapshots have the same positions, apart from what prices and splits did. Cash is not compared."""
    then, now = _positions(before), _positions(after)
    if then.keys() != now.keys():
        return False
    growth = {key: _growth(line, now[key]) for key, line in then.items()}
    weights = {key: line["weight"] or 0 for key, line in then.items()}
    gain = sum((abs(own) if then[key]["is_of_gross"] else own) * (growth[key] - 1) for key, own in weights.items())
    return all(_is_same_position(then[key], now[key], growth[key], 1 + gain, splits) for key in then)


def _positions(snapshot: pl.DataFrame) -> dict[tuple[str, str], Line]:
    held = snapshot.filter(~pl.col("kind").is_in(["cash", "currency"]), pl.coalesce("shares", "amount").ne_missing(0))
    return {(line["kind"], line["symbol"]): line for line in held.to_dicts()}


def _growth(then: Line, now: Line) -> float:
    return now["level"] / then["level"] if then["kind"] == "security" and then["level"] and now["level"] else 1


def _is_same_position(then: Line, now: Line, growth: float, account_growth: float, splits: Splits) -> bool:
    if then["shares"] and now["shares"]:
        split = splits.between(then["underlying"], then["date"], now["date"])
        # A broker pays out the fraction of a share that a split leaves.
        return math.isclose(now["shares"], then["shares"]) or (
            split != 1 and abs(now["shares"] - then["shares"] * split) < 1
        )
    # With no count and no prices, a new value cannot be told from a trade.
    if then["amount"] == now["amount"] or then["kind"] != "security" or not (then["level"] and now["level"]):
        return True
    if then["unit"] == now["unit"] == "value":
        return math.isclose(now["amount"] or 0, (then["amount"] or 0) * growth, rel_tol=_VALUE_SLACK)
    return math.isclose(
        (now["weight"] or 0) * account_growth,
        (then["weight"] or 0) * growth,
        rel_tol=_VALUE_SLACK,
        abs_tol=_WEIGHT_SLACK,
    )
