"""Which lines are short."""

import polars as pl

from eigenmart.books.statement import UNITS
from eigenmart.readers.headers import squeeze
from eigenmart.readers.holdings.classes import CLASS_ROLES, Classes, as_set, sides
from eigenmart.readers.records import Records
from eigenmart.words import toml_text

_KIND = pl.col("kind")
_IS_POSITION = ~_KIND.is_in(["cash", "net_value", "total"])
# A future's value may be only its gain.
_IS_NEGATIVE = ((pl.col("shares") < 0) | ((pl.min_horizontal("value", "weight") < 0) & (_KIND != "future"))).fill_null(
    False
)


def signed_readings(lines: pl.DataFrame, records: Records, classes: Classes) -> list[pl.DataFrame]:
    """A side, a heading or one negative amount makes every amount of its line negative.

    Where a type of S may mean stock or short, there is a reading for each.
    """
    found = []
    for role in ("side", *CLASS_ROLES):
        cells, is_of_sides = lines[role], role == "side" or squeeze(records.body.header[records.roles[role]]) == "ls"
        given = as_set(cells, classes)
        known = pl.coalesce(given.replace("stock", "long") if role == "side" else given, sides(cells, is_of_sides))
        found.append(pl.when(known.is_in(["long", "short"])).then(known))
        if role == "side":
            is_tax_term = cells.str.contains(r"(?i)^(long|short).term$")
            _refuse_unknown_sides(lines.filter(_IS_POSITION, ~is_tax_term, found[0].is_null()), records)
    lines = lines.with_columns(stated_side=pl.when(_IS_POSITION).then(pl.coalesce(found)))
    for line in lines.filter(_IS_NEGATIVE, stated_side="long")["line"].head(1):
        what = "the line is called long, and has a negative amount. Correct one of the two."
        raise records.body.problem(line, records.roles["side" if lines["side"].count() else "position_type"], what)

    heading = pl.col("heading")
    is_under_shorts = heading.str.contains(r"(?i)\bshorts?\b") & ~heading.str.contains(
        r"(?i)long|short.(term|dur|dated)"
    )
    is_loan = (_KIND == "cash") & pl.col("symbol").str.contains(r"(?i)margin (loan|debit)|debit balance")
    is_short = (pl.col("stated_side") == "short") | (is_under_shorts & _IS_POSITION) | is_loan
    is_short |= _IS_NEGATIVE & ~_KIND.is_in(["net_value", "total"])

    is_s = pl.any_horizontal((pl.col(role) == "S") & as_set(lines[role], classes).is_null() for role in CLASS_ROLES)
    is_open = is_s & _IS_POSITION & pl.col("stated_side").is_null()
    # Where some lines of that type are negative, the amounts carry the sign themselves.
    if lines.select(is_open.any() & ~(is_open & _IS_NEGATIVE).any()).item():
        return [_negated(lines, is_short), _negated(lines, is_short | is_open)]
    return [_negated(lines, is_short)]


def _refuse_unknown_sides(lines: pl.DataFrame, records: Records) -> None:
    for line, word in lines.select("line", "side").head(1).rows():
        settings = (f'classes = {{ {toml_text(word)} = "{side}" }}' for side in ("long", "short"))
        what = "{!r} is neither long nor short. Set {} or {}.".format(word, *settings)
        raise records.body.problem(line, records.roles["side"], what)


def _negated(lines: pl.DataFrame, is_short: pl.Expr) -> pl.DataFrame:
    sizes = (*UNITS, "notional")
    return lines.with_columns(pl.when(is_short).then(-pl.col(name).abs()).otherwise(name).alias(name) for name in sizes)
