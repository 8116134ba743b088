"""A user's own portfolio, as weights, values or shares."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.dates import DateOrder
from eigenmart.readers.grids import stack
from eigenmart.readers.headers import HOLDINGS
from eigenmart.readers.numbers import MAGNITUDES, NO_VALUE, PERCENT, DecimalMark, find_mark, to_numbers
from eigenmart.readers.records import Records, read_records

Unit = Literal["weight", "value", "shares"]
UNITS: tuple[Unit, ...] = get_args(Unit)
# Bare weights that add up to more than this are far likelier to be percentages than leverage.
_MAX_GROSS_WEIGHT = 10
_SIDES = {"long": False, "l": False, "buy": False, "short": True, "s": True, "sell": True}


@dataclass(frozen=True)
class Holdings:
    unit: Unit
    rows: pl.DataFrame  # symbol, date (all null when undated), amount (negative for a short position)


def read_holdings(path: Path, *, date_order: DateOrder | None = None, decimal: DecimalMark | None = None) -> Holdings:
    """Of weight, value and shares, the first that the file fills in is used. Lots add up."""
    records = read_records(path, HOLDINGS, UNITS)
    filled = [unit for unit in UNITS if not records.text(unit).str.to_lowercase().is_in(NO_VALUE).all()]
    if not filled:
        raise UserError(f"{path} lists no holding. Add rows of symbol and weight, value or shares.")
    unit = filled[0]
    columns = [records.roles[name] for name in filled]
    counts = [records.roles[name] for name in filled if name != "weight"]
    mark = find_mark(records.body, columns, counts, decimal)
    cells = stack(records.rows, [records.roles[unit]])
    amount = to_numbers(records.body, cells, mark, PERCENT if unit == "weight" else MAGNITUDES)
    if _ends_in_unlabelled_total(records, amount):
        records, amount = records.where(records.rows["line"] < records.rows["line"][-1]), amount.head(-1)
    records.refuse_unnamed()
    is_bad = ~amount.is_finite().fill_null(False)
    records.refuse(is_bad, unit, "the amount is missing or not finite. Fill it in, or delete the row.")

    (date,) = records.dates(["date"], date_order)
    if date.count():
        records.refuse(date.is_null(), "date", "the date is missing. Date every row, or none.")
    if unit == "weight":
        amount = _as_fractions(records, amount, date)
    rows = pl.DataFrame({"symbol": records.rows["symbol"], "date": date, "amount": _signed(records, amount)})
    return Holdings(unit, rows.group_by("symbol", "date", maintain_order=True).agg(pl.col("amount").sum()))


def _ends_in_unlabelled_total(records: Records, amount: pl.Series) -> bool:
    if len(amount) < 3 or records.rows["symbol"][-1] is not None or amount[-1] is None:
        return False
    return math.isclose(amount[-1], amount.head(-1).sum(), rel_tol=1e-3)


def _signed(records: Records, amount: pl.Series) -> pl.Series:
    side = records.text("side").str.to_lowercase()
    records.refuse(~side.is_in(list(_SIDES)), "side", "this is neither long nor short. Write one of those.")
    return (-amount.abs()).zip_with(side.replace_strict(_SIDES, default=False), amount)


def _as_fractions(records: Records, weight: pl.Series, date: pl.Series) -> pl.Series:
    """Weights without their own % sign are percentages if the header says so, and fractions if not."""
    header = records.body.header[records.roles["weight"]]
    in_percent = bool(re.search("%|pct|percent", header, re.IGNORECASE))
    is_bare = ~records.text("weight").str.contains("%", literal=True)
    bare = pl.DataFrame({"date": date, "weight": weight.abs()}).filter(is_bare)
    gross = max(bare.group_by("date").sum()["weight"], default=0)
    cure = "Write each with its sign, as in 5%, or as a fraction, as in 0.05, under the header weight."
    # A spreadsheet stores a cell that shows 5% as 0.05, whatever its header says.
    if (in_percent and is_bare.all() and 0 < gross < 2) or (not in_percent and gross > _MAX_GROSS_WEIGHT):
        raise UserError(
            f"{records.body.grid.name}: the weights under {header!r} add up to {gross:g}, "
            f"so they may be percentages or fractions. {cure}"
        )
    return (weight / 100).zip_with(is_bare, weight) if in_percent else weight
