"""Numbers as people and programs write them: 1,234.5 and 1.234,5 and $12 and (7) and 120.17K."""

from collections.abc import Mapping
from typing import Literal

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.grids import Body
from eigenmart.readers.headers import CURRENCIES

DecimalMark = Literal[".", ","]
MARK_NAMES = {".": "decimal point", ",": "decimal comma"}

# Suffixes, and the exponent that each stands for.
MAGNITUDES = {"K": "e3", "k": "e3", "M": "e6", "B": "e9", "T": "e12", "万": "e4", "亿": "e8"}
PERCENT = {"%": "e-2"}
NO_VALUE = [
    "", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "na", "n/a", "n.a.", "n/d", "nd", "<na>", "nat",
    "nan", "#n/a", "#n/a n/a", "#nv", "null", "none", "\\n",
]  # fmt: skip

_CURRENCY = rf"(?:[A-Z]{{0,2}}\p{{Sc}}|{CURRENCIES}|zł|kr|元)"
_SUFFIX = "[" + "".join(MAGNITUDES | PERCENT) + "]"


def _grammar(mark: DecimalMark) -> str:
    other = "," if mark == "." else "."
    group = f"[{other} '\N{RIGHT SINGLE QUOTATION MARK}]"
    # India groups by twos above the thousands: 12,34,567.
    whole = rf"\d*|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    digits = rf"(?:{whole})(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?"
    return rf"^(?P<sign>[-+(]?)(?P<digits>{digits}) ?(?P<suffix>{_SUFFIX}?)(?P<closing>[)-]?)$"


def _bare(text: pl.Expr) -> pl.Expr:
    text = text.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-", literal=True)
    return text.str.replace(rf" *{_CURRENCY} *", "").str.strip_chars().str.strip_prefix("'")


def find_mark(body: Body, columns: list[int], counts: list[int], setting: DecimalMark | None) -> DecimalMark:
    """The first number that can be read in only one way settles it; the setting decides when none does.

    What is left in doubt has three digits after its one mark. `counts` are the columns, such as volume,
    in which three decimals would be odd.
    """
    doubts = []
    for cells in body.texts(columns):
        cells = cells.filter(cells["cell"].cast(pl.String).str.contains(r"\d[.,]|[.,]\d"))
        # The first cells nearly always settle it, and cost far less than all of them.
        for some in (cells.head(20), cells.slice(20)):
            text = _bare(pl.col("cell").cast(pl.String))
            point, comma = text.str.contains(_grammar(".")), text.str.contains(_grammar(","))
            readings = some.with_columns(point=point, comma=comma)
            telling = readings.filter(readings["point"] != readings["comma"])
            if telling.height:
                return "." if telling["point"][0] else ","
            doubts += readings.filter("point").unique("column", keep="first").sort("line").rows()
        # Between commas, a decimal comma would have had to be quoted: 77.900 has a decimal point.
        if body.grid.separator in (",", None) and not setting and any("." in row[2] for row in doubts):
            return "."
    if setting or not doubts:
        return setting or "."
    for line, column, text, *_ in doubts:
        is_count = column in counts and body.grid.separator in (",", None)
        if not is_count and not ("." in text and _has_ungrouped_thousands(body, columns)):
            whole = text.replace(",", "").replace(".", "")
            raise UserError(
                f"{body.grid.at(line)}: {text!r} may be {text.replace(',', '.')} or {whole}, and no number "
                'in the file shows its decimal mark. Set decimal = "." or "," for this universe.'
            )
    return "."


def _has_ungrouped_thousands(body: Body, columns: list[int]) -> bool:
    """A file that writes 92167 does not group thousands, so its 150.123 has decimals."""
    return any(cells["cell"].cast(pl.String).str.contains(r"^\s*\d{4,}\s*$").any() for cells in body.texts(columns))


def to_numbers(
    body: Body, cells: pl.DataFrame, mark: DecimalMark, suffixes: Mapping[str, str] | None = None
) -> pl.Series:
    """Stacked cells as Float64. An empty cell is null; one that is no number is an error."""
    text = cells["cell"]
    if text.dtype.is_numeric():
        return text.cast(pl.Float64).fill_nan(None)
    plain = text = text.cast(pl.String)
    if mark == ",":
        plain = text.str.replace_many([".", ","], ["?", "."])
    numbers = plain.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        numbers = plain.str.strip_chars(" $").cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        rest = (numbers.is_null() & text.is_not_null()).arg_true()
        numbers = numbers.scatter(rest, _decorated(body, cells[rest], mark, suffixes or {}))
    return numbers.fill_nan(None)


def is_number(text: pl.Expr, mark: DecimalMark, suffixes: Mapping[str, str]) -> pl.Expr:
    parts = _bare(text).str.replace(r"\)%$", "%)").str.extract_groups(_grammar(mark)).struct
    is_balanced = (parts["sign"] + parts["closing"]).is_in(["", "+", "-", "()"])
    return parts["digits"].str.contains(r"^\W?\d") & parts["suffix"].is_in(["", *suffixes]) & is_balanced


def to_splits(body: Body, cells: pl.DataFrame, mark: DecimalMark) -> pl.Series:
    """New shares per old share, also where that is written 4:1 or 4/1. Null for 0 and 1, which mean no split."""
    if cells["cell"].dtype != pl.String:
        return to_numbers(body, cells, mark).replace([0, 1], None)
    sides = pl.col("cell").str.replace(r"(\d) ?(?:[:/]|for|-for-) ?(\d)", "${1}:${2}").str.splitn(":", 2)
    new, old = (to_numbers(body, cells.with_columns(cell=sides.struct[i]), mark) for i in (0, 1))
    return (new / old.fill_null(1)).replace([0, 1], None)


def _decorated(body: Body, cells: pl.DataFrame, mark: DecimalMark, suffixes: Mapping[str, str]) -> pl.Series:
    text = pl.col("text")
    digits = pl.col("digits").str.replace_all(rf"[^\deE+\-{mark}]", "").str.replace(",", ".", literal=True)
    exponent = pl.col("suffix").replace_strict({"": "", **suffixes}, default=None)
    size = (digits + exponent).cast(pl.Float64, strict=False)
    signs = {"": 1.0, "+": 1.0, "-": -1.0, "()": -1.0}
    sign = (pl.col("sign") + pl.col("closing")).replace_strict(signs, default=None)
    read = (
        cells.lazy()
        .with_columns(text=_bare(pl.col("cell").cast(pl.String)).str.replace(r"\)%$", "%)"))
        .with_columns(text.str.extract_groups(_grammar(mark)).struct.unnest())
        .select("line", "column", "cell", "text", number=sign * size)
        .collect()
    )
    bad = read.filter(pl.col("number").is_null(), ~text.str.to_lowercase().is_in(NO_VALUE))
    if bad.height:
        line, column, cell, *_ = bad.sort("line").row(0)
        is_other_mark = bad.sort("line")["text"].str.contains(_grammar("." if mark == "," else ","))[0]
        like = f" with a {MARK_NAMES[mark]}, like the others" if is_other_mark and "%" not in cell else ""
        if_returns = ' If a file of prices holds returns instead, set returns = "percent".' * cell.endswith("%")
        raise body.problem(line, column, f"{cell!r} is not a number{like}. Correct it, or empty the cell.{if_returns}")
    return read["number"]
