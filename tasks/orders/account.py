"""What a book really holds at one close: the shares that can be traded, its cash, and the rest."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.report.formatting import capitalised
from eigenmart.report.unknowns import estimated_deltas
from eigenmart.tasks.mandates.days import MarketDay
from eigenmart.tasks.orders.splits import Splits

Line = dict[str, Any]  # a row of `orders/lines.sql`
# How far dividends, and a broker's own prices, may take a count from its value.
_MOST_GAP = 1.45
_KINDS = {"option": "an option", "future": "a future", "currency": "foreign cash"}


@dataclass(frozen=True)
class Account:
    """Amounts are in the universe's currency, and arrays over the panel's symbols."""

    shares: Floats
    cash: float
    owed: float  # on the lines that are left alone. It is kept back
    other_value: float  # of the rest of those lines
    other_exposures: Floats  # theirs, where they have prices
    is_left_alone: Bools
    remarks: list[str]
    left_alone: list[str]
    unmeasured: dict[str, float | None] = field(default_factory=dict)  # the size of each line that the risk leaves out


def account_of(lines: pl.DataFrame, market: MarketDay, closes: Floats, lots: Floats, splits: Splits) -> Account:
    """`lines` are one day's."""
    snapshot, held = lines.row(0, named=True), lines.filter(pl.col("kind") != "cash")
    size, column_of = snapshot["size"], {symbol: column for column, symbol in enumerate(market.panel.symbols)}
    if not size:
        raise UserError("its net value is unknown. Set its `nav`")
    (shares, exposures), is_left_alone = np.zeros((2, len(closes))), np.zeros(len(closes), dtype=bool)
    hedged = set(held.filter(pl.col("kind") != "security", pl.col("exposure") != 0)["underlying"])
    derivatives = held.filter(pl.col("kind").is_in(["option", "future"]), pl.col("shares").ne_missing(0))
    hedged |= {*derivatives["written_on"], *(symbol.split()[0] for symbol in derivatives["symbol"])}
    hedged = {_without_punctuation(symbol) for symbol in hedged if symbol}
    others, left_alone, is_estimated = [], [], False
    # A derivative that is not modelled may have no value of its own, and still a large notional.
    unmeasured = {
        line["symbol"]: abs(line["notional"]) if line["notional"] else None
        for line in derivatives.filter(pl.col("underlying").is_null()).to_dicts()
    }
    for line in held.filter(pl.col("weight").ne_missing(0) | (pl.col("exposure") != 0)).to_dicts():
        column = column_of.get(line["underlying"]) if line["level_then"] and line["weight"] is not None else None
        growth = 1 if column is None else market.panel.levels[market.row, column] / line["level_then"]
        reason = _why_left_alone(line, column, market, closes, hedged)
        if column is not None and not reason:
            count = _count(line, size * line["weight"], growth / closes[column], lots[column], splits)
            shares[column], is_estimated = shares[column] + (count or 0), is_estimated or not line["shares"]
            reason = "its count of shares does not fit its value" if count is None else None
        if reason:
            left_alone.append(f"{line['symbol']} ({reason})")
            others.append(size * (line["weight"] or 0) * (growth if line["kind"] == "security" else 1))
        if column is None or not market.model.is_covered[column]:
            exposure = None if line["exposure"] is None else abs(size * line["exposure"] * growth)
            unmeasured.setdefault(line["symbol"], exposure)
        if reason and column is not None:
            exposures[column] += size * (line["exposure"] or 0) * growth
            is_left_alone[column] |= line["kind"] == "security"

    cash, unexplained = (size * share for share in _cash(lines))
    remarks = {
        "Its file has no counts of shares, so those are estimated. Check each sale against your own": is_estimated,
        f"Its file lists no cash, so the other {unexplained:,.0f} of `nav` is not spent": unexplained > 0.001 * size,
        f"Its positions are those of {snapshot['changed_on']}": snapshot["changed_on"] < market.day,
    }
    owed, owned = -sum(min(value, 0) for value in others), sum(max(value, 0) for value in others)
    said = [text for text, holds in remarks.items() if holds]
    if estimated := held.filter("is_delta_estimated")["symbol"].to_list():
        said.append(capitalised(estimated_deltas(estimated)))
    other_value = owned + max(unexplained, 0)
    return Account(shares, cash, owed, other_value, exposures, is_left_alone, said, left_alone, unmeasured)


def _why_left_alone(line: Line, column: int | None, market: MarketDay, closes: Floats, hedged: set[str]) -> str | None:
    if line["kind"] != "security":
        return _KINDS.get(line["kind"], "not modelled")
    if column is None:
        return "no prices"
    # An option's symbol has neither the stock's punctuation nor its exchange: BRKB for BRK-B, and BP for BP.L.
    spellings = line["symbol"], line["underlying"], line["underlying"].partition(".")[0]
    if hedged.intersection(map(_without_punctuation, spellings)):
        return "it may cover an option or a future"
    if not market.can_trade[column] or np.isnan(closes[column]):
        return "no close that day"
    return None if market.model.is_covered[column] else "not in the risk model"


def _without_punctuation(symbol: str) -> str:
    return re.sub(r"\W", "", symbol.upper())


def _count(line: Line, value: float, shares_per_value: float, lot: float, splits: Splits) -> float | None:
    """The file's count through the splits since, or else an estimate. None if it is in doubt.

    `shares_per_value` is what a unit of the snapshot's value has grown to, with its dividends reinvested.
    """
    grown, split = value * shares_per_value, splits.between(line["underlying"], line["date"], line["day"])
    if line["shares"]:
        # An undated file that has not changed since before a split still counts the old shares.
        since_change = splits.between(line["underlying"], line["changed_on"], line["day"])
        counts = [line["shares"] * own for own in (split, since_change)]
    else:
        # The close of that day may or may not have been restated for those splits.
        unit, bought = min(lot, 1), value / line["close_then"]
        counts = [np.trunc(round(bought * own / unit, 3)) * unit for own in (1, split)]
    count = min(counts, key=lambda own: abs(own - grown))
    return float(count) if abs(count - grown) < min(lot, 1) or 1 / _MOST_GAP < count / grown < _MOST_GAP else None


def _cash(lines: pl.DataFrame) -> tuple[float, float]:
    """As fractions: the cash that the file shows, and what that and the positions leave of an assumed net value."""
    is_cash, is_assumed = lines["kind"] == "cash", lines["is_size_assumed"][0]
    listed, weights = lines["weight"].filter(is_cash), lines["weight"].filter(~is_cash)
    left, short = 1 - float(weights.sum()), -float(weights.clip(upper_bound=0).sum())
    if is_assumed and short and not listed.count():
        raise UserError("it has short positions, and its file lists no cash. Add a line of cash")
    if is_assumed and not short:  # `nav` stays as it was set, and would turn each fall in prices into cash
        return float(listed.sum()), 0 if listed.count() else left
    if not (listed.count() or weights.null_count()):
        return left, 0
    # Some brokers leave the cash from short sales out.
    return min(left, float(listed.sum()) + short), 0
