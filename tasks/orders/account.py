"""What a book really holds at one close: the shares that can be traded, its cash, and the rest."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.prices.splits import usual_split
from eigenmart.tasks.mandates.days import MarketDay

# How far dividends, and a broker's own prices, may take a count from its value.
_MOST_GAP = 1.2


@dataclass(frozen=True)
class Account:
    """Amounts are in the universe's currency, and arrays over the panel's symbols."""

    snapshot_date: date
    shares: Floats
    cash: float
    other_value: float  # of the lines that are left alone
    other_exposures: Floats  # theirs, where they have prices
    is_doubted: Bools  # held, in a number that is not known
    left_alone: list[str]


def account_of(lines: pl.DataFrame, market: MarketDay, closes: Floats, lots: Floats) -> Account:
    """`lines` are one day's rows of `orders/lines.sql`."""
    snapshot, held = lines.row(0, named=True), lines.filter(pl.col("kind") != "cash")
    size, column_of = snapshot["size"], {symbol: column for column, symbol in enumerate(market.panel.symbols)}
    if not size or (snapshot["is_of_gross"] and (held["weight"] < 0).any()):
        raise UserError("its net value is unknown. Set its `nav`, or list its cash")
    (shares, exposures), is_doubted = np.zeros((2, len(closes))), np.zeros(len(closes), dtype=bool)
    other_value, left_alone = 0.0, []
    for line in held.filter(pl.col("weight").ne_missing(0) | (pl.col("exposure") != 0)).to_dicts():
        column = column_of.get(line["underlying"]) if line["level_then"] and line["weight"] is not None else None
        growth = 1 if column is None else market.panel.levels[market.row, column] / line["level_then"]
        reason = _why_left_alone(line, column, market, closes)
        if column is not None and not reason:
            count = _count(line["shares"], size * line["weight"] * growth / closes[column], lots[column])
            shares[column] += count or 0
            reason = "its count of shares does not fit its value" if count is None else None
        if reason:
            left_alone.append(f"{line['symbol']} ({reason})")
            other_value += size * (line["weight"] or 0) * (growth if line["kind"] == "security" else 1)
        if reason and column is not None:
            exposures[column] += size * (line["exposure"] or 0) * growth
            is_doubted[column] |= line["kind"] == "security"
    cash = 0 if snapshot["is_of_gross"] else size * _cash(lines)
    return Account(snapshot["date"], shares, cash, other_value, exposures, is_doubted, left_alone)


def _why_left_alone(line: dict[str, Any], column: int | None, market: MarketDay, closes: Floats) -> str | None:
    if line["kind"] != "security":
        return {"option": "an option", "future": "a future", "currency": "foreign cash"}.get(
            line["kind"], "not modelled"
        )
    if column is None:
        return "no prices"
    if not market.can_trade[column] or np.isnan(closes[column]):
        return "no close that day"
    return None if market.model.is_covered[column] else "not in the risk model"


def _count(listed: float | None, by_value: float, lot: float) -> float | None:
    """The file's count, through any split since. With none, as many whole shares as its value surely holds."""
    if not listed:
        unit = min(lot, 1)
        return float(np.trunc(round(by_value / unit, 3)) * unit)
    if 1 / _MOST_GAP < by_value / listed < _MOST_GAP:
        return listed
    return (split := usual_split(by_value / listed)) and listed * split


def _cash(lines: pl.DataFrame) -> float:
    """As a fraction: what the positions leave of the net value, but no more than the file is known to have."""
    is_cash = lines["kind"] == "cash"
    listed, weights = lines["weight"].filter(is_cash), lines["weight"].filter(~is_cash)
    left = 1 - float(weights.sum())
    if not (listed.count() or weights.null_count()):
        return left
    # Some brokers leave the cash from short sales out.
    return min(left, float(listed.sum()) - float(weights.clip(upper_bound=0).sum()))
