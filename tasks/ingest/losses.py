"""Stored bars that tonight's source lacks. They are retired with a note, or the night is refused."""

import json
from datetime import date

import numpy as np

from eigenmart.bars import Days
from tasks.ingest.source import Delivery
from tasks.ingest.universe import Universe
from tasks.step import Step
from tasks.words import some
from warehouse.errors import UserError

# The settings that decide which bars are loaded. After a change to one of them, a loss may be meant.
_SELECTION = {"prices", "symbols", "members", "benchmark", "start", "end", "symbol", "date_order"}
_KEPT = "Earlier runs still show them."


def review_losses(step: Step, delivery: Delivery, universe: Universe, lost: dict[str, Days], last_stored: date) -> None:
    """`lost` has each symbol's stored days that are about to be retired."""
    lost = _within_range(step, lost)
    unwanted = sorted(s for s in lost.keys() - universe.bars.keys() if step.settings.is_yahoo or s in delivery.bars)
    missing = {symbol: days for symbol, days in sorted(lost.items()) if symbol not in unwanted}
    if missing and not step.settings.is_yahoo:
        _refuse_accident(step, delivery, universe, missing, last_stored)
    if unwanted:
        step.note(f"No longer loaded, so their prices are retired: {some(unwanted)}. {_KEPT}")
    if missing:
        step.note(f"GONE from the source, and so retired: {_describe(missing, universe)}. {_KEPT}")


def _within_range(step: Step, lost: dict[str, Days]) -> dict[str, Days]:
    first, last = np.datetime64(step.settings.start or date.min), np.datetime64(step.settings.end or date.max)
    clipped = {symbol: days[(days >= first) & (days <= last)] for symbol, days in lost.items()}
    return {symbol: days for symbol, days in clipped.items() if len(days)}


def _refuse_accident(
    step: Step, delivery: Delivery, universe: Universe, missing: dict[str, Days], last_stored: date
) -> None:
    files, what = ", ".join(step.settings.prices), _describe(missing, universe)
    if delivery.empty_files:
        raise UserError(
            f"There are no prices in {some(delivery.empty_files)}, and stored bars are gone: {what}. "
            "Fetch each empty file again, or delete it to drop those bars."
        )
    if _has_new_selection(step):
        return
    if universe.last_day < last_stored:
        raise UserError(
            f"The prices in {files} now end on {universe.last_day}, before {last_stored}, the last stored day. "
            f"Restore the newer files, or set end = {universe.last_day} to drop the later days."
        )
    n_left = sum(len(bars.between(None, last_stored)) for bars in universe.bars.values())
    if sum(map(len, missing.values())) > n_left:
        raise UserError(
            f"Most of the stored history is gone from {files}: {what}. The files must hold all of it, not only "
            "the new days. Restore them, or say with `start` or `symbols` what is to remain."
        )


def _has_new_selection(step: Step) -> bool:
    before = json.loads(step.query("last_build")["settings"].item())
    now = step.settings.model_dump(mode="json")
    return any(before.get(name) != now[name] for name in _SELECTION)


def _describe(missing: dict[str, Days], universe: Universe) -> str:
    def describe(symbol: str, days: Days) -> str:
        if symbol not in universe.bars:
            return f"all bars of {symbol}"
        if len(days) == 1:
            return f"the bar of {symbol} on {days[0]}"
        return f"{len(days):,} bars of {symbol} from {days[0]} to {days[-1]}"

    worst_first = sorted(missing, key=lambda symbol: (symbol in universe.bars, -len(missing[symbol])))
    others = f", and bars of {some(worst_first[3:])}" if len(missing) > 3 else ""
    return ", ".join(describe(symbol, missing[symbol]) for symbol in worst_first[:3]) + others
