"""Shares times close times rate, against each value that a statement gives.

A broker's prices are of another moment than the close, so a line may be some way off. A wrong listing, currency or
column is much further off, or else moves all lines by one factor.
"""

import math

import polars as pl

from eigenmart.books.checks import as_checks
from eigenmart.books.line_values import gap_to_closes
from eigenmart.books.quotes import COMPARED_CLOSES
from eigenmart.prices.splits import USUAL_SPLITS

# The gaps are logarithms. docs/book-checks.md says how they were chosen.
_MOST_GAP = math.log(1.5)
_SAME_PRICE = 0.03
_LARGE_SHIFT, _LEAST_PAST_SHIFT = 0.12, 0.2
_DAILY_MOVE = 0.02
# A common shift counts if it is this many times the lines' own scatter. A small one must also be this many standard
# errors, and more for two lines, whose scatter says little.
_LEAST_SCATTERS, _LEAST_ERRORS, _LEAST_ERRORS_OF_TWO = 3, 6, 13
# A line that is far off is left unmatched if it and all others like it are under this share of the book.
_IMMATERIAL = 0.01
_RECENT_DAYS, _OLD_AFTER_DAYS = 7, 31
_OLD_SPLIT_GAP = 0.1  # the closes may be adjusted for dividends as well

_FOUND, _CLOSE, _DATE = pl.col("found"), pl.col("close"), pl.col("date")
_IS_NEWEST = _DATE == _DATE.max()
# How far prices may have moved since the close, where the file is the newer of the two.
_DRIFT = _DAILY_MOVE * (_DATE - pl.col("closed_on")).dt.total_days().sqrt()


def with_verdicts(lines: pl.DataFrame) -> pl.DataFrame:
    """Add `gap`, `fits` (null if that cannot be told) and `is_set_apart`, for an immaterial line that does not fit."""
    lines = lines.with_columns(gap=gap_to_closes(_FOUND), price_gap=gap_to_closes(pl.col("quoted")))
    # Where the file's own price is a recent close, its value has no excuse for being anything else.
    rounding = 0.5 / (pl.col("shares") * _CLOSE).abs() + 0.005 / _CLOSE
    tight = pl.when(pl.col("price_gap") < _SAME_PRICE).then(2 * _SAME_PRICE + rounding)
    fits = pl.col("gap") <= pl.min_horizontal(tight, _MOST_GAP + 2 * _DRIFT)
    # The source may have restated a past close for a later split, and an older snapshot's for dividends too.
    ratio = _FOUND / _CLOSE
    gap_to_a_split = pl.min_horizontal((ratio / split).log().abs() for split in USUAL_SPLITS.tolist())
    agrees_with_price = (_FOUND / pl.col("quoted") - 1).abs() < _SAME_PRICE
    is_old = (pl.col("age") > _RECENT_DAYS) & agrees_with_price.fill_null(True) & (gap_to_a_split < _OLD_SPLIT_GAP)
    # A recent close is seldom restated, so the line's own price or weight must vouch for its value.
    is_vouched = pl.col("value").is_not_null() & agrees_with_price.fill_null(pl.col("weight").is_not_null())
    is_recent = (pl.col("is_past") | pl.col("has_later_closes")) & is_vouched & (gap_to_a_split < _SAME_PRICE)
    is_excused = ~_IS_NEWEST | is_old | is_recent
    lines = lines.with_columns(fits=pl.when(fits | ~is_excused).then(fits))

    size = pl.col("shares").abs() * pl.max_horizontal(_FOUND, _CLOSE)
    is_immaterial = size.filter(~pl.col("fits")).sum() < _IMMATERIAL * size.filter("fits").sum()
    return lines.with_columns(is_set_apart=(~pl.col("fits") & is_immaterial.over("date")).fill_null(False))


def line_checks(lines: pl.DataFrame) -> pl.DataFrame:
    """One row for each symbol that has a close, and a value or a price in the file."""
    fits, shares = pl.when(~pl.col("is_set_apart")).then("fits"), pl.col("shares")
    name = pl.when(pl.col("value").is_null()).then(pl.lit("price")).otherwise(pl.lit("value"))
    by_symbol = lines.drop_nulls("gap").group_by("date", subject="symbol", check_name=name, maintain_order=True)
    # The lots of a position that fails are left out where they fit, so that the figures show the fault.
    is_shown = ~fits.fill_null(True) | fits.all()
    rows = by_symbol.agg(
        expected=(shares * _CLOSE).filter(is_shown).sum(),
        found=(shares * _FOUND).filter(is_shown).sum(),
        is_passed=fits.all(ignore_nulls=False),
        line=pl.col("line").filter(is_shown).first(),
    )
    return as_checks(rows)


def level_checks(lines: pl.DataFrame) -> pl.DataFrame:
    """Whether the lines of one currency are all off by the same factor, as they are if that is an exchange rate."""
    lines = lines.filter(pl.col("gap").is_finite(), ~pl.col("is_set_apart")).with_columns(
        is_newest=_IS_NEWEST, drift=_DRIFT
    )
    lines = lines.unique(["date", "symbol"], keep="first", maintain_order=True)

    def is_shifted(close: str) -> pl.Expr:
        logs = (_FOUND / pl.col(close)).log()
        shift, scatter, n_lines = logs.mean().abs(), logs.std(), logs.count()
        errors = pl.when(n_lines > 2).then(_LEAST_ERRORS).otherwise(_LEAST_ERRORS_OF_TWO) * scatter / n_lines.sqrt()
        is_common = (shift > _LEAST_SCATTERS * scatter) & (shift > pl.min_horizontal(errors, _LARGE_SHIFT))
        is_lone = (shift > _LARGE_SHIFT) & (pl.col("age").first() <= _RECENT_DAYS) & pl.col("fits").is_not_null().all()
        return pl.when(n_lines > 1).then(is_common).otherwise(is_lone) & (shift > least_shift)

    is_old = pl.col("age").first() > _OLD_AFTER_DAYS
    least_shift = pl.when(is_old).then(_LEAST_PAST_SHIFT).otherwise(_SAME_PRICE + pl.col("drift").median())
    nearest = pl.min_horizontal(gap_to_closes(_FOUND, [close]).median() for close in COMPARED_CLOSES)
    is_passed = (nearest <= _SAME_PRICE) | ~pl.any_horizontal(is_shifted("close_0"), is_shifted("close_1")).fill_null(
        False
    )
    rows = lines.group_by("date", subject=pl.col("listed").fill_null("all"), maintain_order=True).agg(
        expected=pl.lit(1.0),
        found=(_FOUND / _CLOSE).median(),
        is_passed=pl.when(is_passed | pl.col("is_newest").first()).then(is_passed),
    )
    return as_checks(rows, "price_level")


def misfits(lines: pl.DataFrame) -> pl.Series:
    """Each line's gap to the last two closes, with a floor for the usual noise and a ceiling for the odd stray line."""
    gap = gap_to_closes(_FOUND, ["close_0", "close_1", "close_when_new", "close_as_kept"])
    return lines.select(gap.clip(0.003, 1)).to_series()
