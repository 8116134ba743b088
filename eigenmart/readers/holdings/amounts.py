"""A statement's numbers: weights as fractions, shorts below zero, and each lot once."""

import re

import polars as pl

from eigenmart.errors import UserError
from eigenmart.prices.currencies import currency_code
from eigenmart.readers.grids import stack
from eigenmart.readers.headers import CURRENCIES
from eigenmart.readers.holdings.names import UNITS
from eigenmart.readers.numbers import MAGNITUDES, NO_VALUE, PERCENT, DecimalMark, find_mark, is_number, to_numbers
from eigenmart.readers.records import Records
from eigenmart.readers.symbols import to_symbols

NUMBERS = (*UNITS, "price", "rate", "net_value", "delta", "position_delta", "multiplier", "strike", "notional")
# Bare weights that add up to more than this are far likelier to be percentages than leverage.
_MAX_GROSS_WEIGHT = 10
_SIDES = {"long": False, "l": False, "buy": False, "short": True, "s": True, "sell": True}
_CURRENCY = rf"([A-Z]{{1,2}}\$|[€£¥₹₩]|{CURRENCIES})"
_SIGNS = {"HK$": "HKD", "C$": "CAD", "CA$": "CAD", "A$": "AUD", "AU$": "AUD", "R$": "BRL", "₹": "INR", "₩": "KRW"}


def filled(records: Records, role: str) -> pl.Series:
    text = records.text(role)
    return text.set(text.str.to_lowercase().is_in(NO_VALUE).fill_null(False), None) if text.count() else text


def read_numbers(records: Records, unit: str, decimal: DecimalMark | None) -> list[pl.Series]:
    """A cell that is no number is an error under `unit`, and else empty: brokers quote bonds as 101-16."""
    body, roles = records.body, records.roles
    counts = [roles[name] for name in ("value", "shares", "net_value")]
    mark = find_mark(body, [roles[name] for name in (*UNITS, "price", "delta")], counts, decimal)
    numbers = []
    for role in NUMBERS:
        cells, suffixes = stack(records.rows, [roles[role]]), PERCENT if role in ("weight", "delta") else MAGNITUDES
        if role != unit and cells["cell"].count():
            cells = cells.with_columns(pl.when(is_number(pl.col("cell"), mark, suffixes)).then("cell"))
        numbers.append(to_numbers(body, cells, mark, suffixes).alias(role))
    return numbers


def read_currencies(records: Records) -> list[pl.Series]:
    """That of the line's price, and those of its value and net value where a header, a label or the cell says."""
    balances = records.text("symbol").set(records.text("kind").is_null(), None)
    signs = [own.str.extract(_CURRENCY) for own in (records.text("value"), balances)]
    in_header = records.rows[str(records.roles["value_currency"])]
    of_net_value = re.search(_CURRENCY, records.body.header[records.roles["net_value"]])
    named = [
        to_symbols(filled(records, "currency")).str.strip_suffix("."),
        signs[0].fill_null(signs[1]).fill_null(in_header).alias("value_currency"),
        pl.Series("net_value_currency", [of_net_value[0] if of_net_value else ""] * len(in_header)),
    ]
    return [own.replace({t: _SIGNS.get(t) or currency_code(t) for t in own.drop_nulls().unique()}) for own in named]


def with_signs(records: Records, lines: pl.DataFrame) -> pl.DataFrame:
    """A side, a heading or one negative amount makes every amount of its line negative."""
    side, kind = filled(records, "side").str.to_lowercase(), pl.col("kind")
    is_odd = ~side.is_in(list(_SIDES)) & ~lines["kind"].is_in(["cash", "net_value"])
    records.refuse(is_odd, "side", "this is neither long nor short. Write one of those.")
    heading = records.text("heading")
    is_under_shorts = heading.str.contains(r"(?i)\bshorts?\b") & ~heading.str.contains(
        r"(?i)long|short.(term|dur|dated)"
    )
    is_short = pl.any_horizontal(
        pl.lit(side.replace_strict(_SIDES, default=False)),
        pl.lit(records.text("position_type").str.contains("(?i)^(s|short)$")) & (kind != "cash"),
        pl.lit(is_under_shorts) & (kind != "cash"),
        (kind == "cash") & pl.col("symbol").str.contains(r"(?i)margin (loan|debit)|debit balance"),
        pl.col("shares") < 0,
        # A future's value may be only its gain.
        (pl.min_horizontal("value", "weight") < 0) & (kind != "future"),
    ) & (kind != "net_value")
    sizes = (*UNITS, "notional")
    return lines.with_columns(pl.when(is_short).then(-pl.col(name).abs()).otherwise(name).alias(name) for name in sizes)


def without_repeated_lots(lines: pl.DataFrame) -> pl.DataFrame:
    """Where a position has a line of its own beside its lots. A lot may leave its symbol to the line above."""
    is_lot = pl.col("level").str.contains("(?i)lot").fill_null(False) | pl.col("is_acquired")
    lines = lines.with_columns(inherits=is_lot & pl.col("symbol").is_null())
    taken = pl.col("kind", "symbol", "underlying")
    lines = lines.with_columns(
        pl.when(~pl.col("inherits")).then(taken).forward_fill().over(pl.col("inherits").not_().cum_sum())
    )
    position, size = ["date", "account", "symbol"], pl.coalesce("shares", "value", "weight")
    in_lots, in_summary = (size.filter(rows).sum().over(position) for rows in (is_lot, ~is_lot))
    # One lot with a date and one without may as well be two equal purchases.
    is_summed = ((in_lots - in_summary).abs() <= 0.005 * in_summary.abs()) & (
        pl.col("inherits") | (is_lot.sum().over(position) > 1)
    )
    return lines.filter(~(is_lot & (~is_lot).any().over(position) & (pl.col("level").is_not_null() | is_summed)))


def as_fractions(records: Records, lines: pl.DataFrame) -> pl.DataFrame:
    """Weights without their own % sign are percentages if the header or their sum says so, and fractions if not."""
    header, grid = records.body.header[records.roles["weight"]], records.body.grid
    bare = lines.filter("is_bare_weight")
    if bare.is_empty():
        return lines
    sums = [
        bare.group_by(by).agg(net=pl.col("weight").sum(), gross=pl.col("weight").abs().sum())
        for by in (["date"], ["date", "account"])
    ]

    def add_up_to(whole: int) -> bool:
        return any(own[kind].is_between(0.9 * whole, 1.02 * whole).all() for own in sums for kind in ("net", "gross"))

    most, most_in_account = (own["gross"].to_numpy().max() for own in sums)
    in_percent = bool(re.search("%|pct|percent", header, re.IGNORECASE)) or add_up_to(100)
    # A spreadsheet stores a cell that shows 5% as 0.05, whatever its header says.
    in_percent &= bool(grid.separator) or not add_up_to(1)
    is_too_small = bare.height == lines["weight"].count() and 0 < most_in_account < 2
    if is_too_small if in_percent else most_in_account > _MAX_GROSS_WEIGHT:
        raise UserError(
            f"{grid.name}: the weights under {header!r} add up to {most:g}, so they may be percentages or fractions. "
            "Write each with its sign, as in 5%, or as a fraction, as in 0.05, under the header weight."
        )
    return lines.with_columns(pl.col("weight") / pl.when(pl.col("is_bare_weight") & in_percent).then(100).otherwise(1))
