"""A statement's numbers: their amounts, their currencies, and weights as fractions."""

import re

import polars as pl

from eigenmart.books.statement import UNITS, Doubt
from eigenmart.errors import UserError
from eigenmart.prices.currencies import currency_code
from eigenmart.readers.grids import stack
from eigenmart.readers.headers import CURRENCIES
from eigenmart.readers.numbers import MAGNITUDES, NO_VALUE, PERCENT, DecimalMark, find_mark, is_number, to_numbers
from eigenmart.readers.records import Records
from eigenmart.readers.symbols import to_symbols

NUMBERS = (
    *UNITS,
    "price",
    "rate",
    "net_value",
    "delta",
    "position_delta",
    "multiplier",
    "strike",
    "notional",
    "accrued",
)
# Bare weights that add up to more than this are far likelier to be percentages than leverage.
_MAX_GROSS_WEIGHT = 10
_IN_THOUSANDS = r"(?i)(\b|x)1?[,']?000s?\b|thousands"
_CURRENCY = rf"([A-Z]{{1,2}}\$|[€£¥₹₩]|{CURRENCIES})"
# A bare dollar sign may be any dollar, which the account's currency decides later.
_SIGNS = {
    "$": "$",
    "HK$": "HKD",
    "C$": "CAD",
    "CA$": "CAD",
    "A$": "AUD",
    "AU$": "AUD",
    "R$": "BRL",
    "₹": "INR",
    "₩": "KRW",
}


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
        scale = 1000 if role == "value" and re.search(_IN_THOUSANDS, body.header[roles[role]]) else 1
        numbers.append((to_numbers(body, cells, mark, suffixes) * scale).alias(role))
    return numbers


def unread_amounts(lines: pl.DataFrame, records: Records) -> list[Doubt]:
    """A count that is no number would leave its line's value unchecked, and a spreadsheet's #N/A would hide it."""
    cell = pl.col("cell")
    is_meant = cell.str.contains(r"\d") | (cell.str.starts_with("#") & pl.coalesce(*UNITS).is_null())
    written = records.rows.select("line", cell=records.text("shares"))
    unread = lines.filter(pl.col("shares").is_null(), kind="security").join(written, on="line").filter(is_meant).head(1)
    cure = 'set columns = {{ shares = "" }}' if unread["value"].count() else "delete the row"
    what = f"{{!r}} is not a number. Correct it, or {cure}."
    problems = (
        records.body.problem(line, records.roles["shares"], what.format(cell))
        for line, cell in unread.select("line", "cell").rows()
    )
    return [Doubt(str(problem), ("total", "weights")) for problem in problems]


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
    codes = [own.replace({t: _SIGNS.get(t) or currency_code(t) for t in own.drop_nulls().unique()}) for own in named]
    return [codes[0].replace("$", "USD"), *codes[1:]]


def as_fractions(records: Records, lines: pl.DataFrame) -> pl.DataFrame:
    """Weights without their own % sign are percentages if the header or their sum says so, and fractions if not."""
    header, grid = records.body.header[records.roles["weight"]], records.body.grid
    is_held = pl.col("kind") != "total"
    bare = lines.filter("is_bare_weight", is_held)
    if bare.is_empty():
        return lines.with_columns(pl.when(~pl.col("is_bare_weight")).then("weight"))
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
    is_too_small = bare.height == lines.filter(is_held)["weight"].count() and 0 < most_in_account < 2
    if is_too_small if in_percent else most_in_account > _MAX_GROSS_WEIGHT:
        raise UserError(
            f"{grid.name}: the weights under {header!r} add up to {most:g}, so they may be percentages or fractions. "
            "Write each with its sign, as in 5%, or as a fraction, as in 0.05, under the header weight. "
            'If the file has values or shares too, set columns = { weight = "" }.'
        )
    return lines.with_columns(pl.col("weight") / pl.when(pl.col("is_bare_weight") & in_percent).then(100).otherwise(1))
