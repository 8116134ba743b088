"""An account's lines against its net value, its weights against its values, and how much of it has prices.

The lines are those that `with_weights` returns.
"""

import polars as pl

from eigenmart.books.accounts import ACCOUNT, WHOLE_WITHIN
from eigenmart.books.checks import NO_CHECKS, as_checks

# A net value also holds accrued interest and dividends, and may be of another minute than the lines.
_NET_WITHIN = 0.01
# Values that are worked out from the closes are of another moment than the broker's.
_NET_FROM_CLOSES_WITHIN = 0.03
# A weight may be rounded to whole percents, and a value converted at another rate than the broker's.
_WEIGHT_ROUNDING, _WEIGHT_WITHIN, _WEIGHT_FROM_CLOSES_WITHIN = 0.0051, 0.02, 0.4
_LEAST_MATCHED = 0.5

_KIND, _LISTED_VALUE, _LISTED_WEIGHT = pl.col("kind"), pl.col("listed_value"), pl.col("listed_weight")
_SUBJECT = pl.col("account").fill_null("all")


def net_value_checks(lines: pl.DataFrame) -> pl.DataFrame:
    """Only a file that lists its cash can be checked. Otherwise cash is what the positions leave of the net value."""
    value = pl.when(_KIND != "future").then(_LISTED_VALUE)
    is_cash, is_weighted = (_KIND == "cash") & value.is_not_null(), _LISTED_WEIGHT.is_not_null()
    is_from_closes = ~pl.col("has_value").filter(_KIND == "security").all()
    slack = pl.when(is_from_closes).then(_NET_FROM_CLOSES_WITHIN * value.abs().sum())
    # A line that has no value may be worth anything, so it excuses a difference.
    is_complete = (value.is_not_null() | (_KIND == "future") | (pl.col("shares") == 0)).all()

    def check(by: list[str], found: pl.Expr, expected: pl.Expr, within: float) -> pl.DataFrame:
        is_passed = (expected - found).abs() <= pl.max_horizontal(slack, within * found.abs())
        # A future's gain since the last settlement may be in the net value too.
        is_passed |= (_LISTED_VALUE.sum() - found).abs() <= within * found.abs()
        rows = lines.group_by(by, maintain_order=True).agg(
            has_cash=is_cash.any(),
            expected=expected,
            found=found,
            is_passed=pl.when(is_passed | is_complete | (expected > found)).then(is_passed),
        )
        rows = rows.filter("has_cash").drop_nulls("found")
        return as_checks(
            rows.with_columns(subject=_SUBJECT if by == ACCOUNT else pl.lit("all"), is_of_all=True), "net_value"
        )

    of_all = check(["date"], pl.col("whole").first(), value.sum(), _NET_WITHIN)
    stated = check(ACCOUNT, pl.col("stated").filter(pl.col("account").is_not_null()).first(), value.sum(), _NET_WITHIN)
    is_unstated = pl.coalesce("stated", "whole").is_null() & pl.col("has_value").all()
    implied = pl.col("implied").filter(is_unstated).first()
    by_weights = check(
        ACCOUNT, implied, value.filter(is_weighted | ~is_cash | ~(is_cash & is_weighted).any()).sum(), WHOLE_WITHIN
    )
    return pl.concat([of_all, stated, by_weights.with_columns(is_of_all=False)])


def weight_checks(lines: pl.DataFrame) -> pl.DataFrame:
    """Each account's worst line, where the weights are taken to be of the account, of each side or of each class."""
    both = lines.filter(_LISTED_WEIGHT.is_not_null(), _LISTED_VALUE.is_not_null(), _KIND != "future")
    if both.is_empty():
        return NO_CHECKS
    size, weight = _LISTED_VALUE.abs(), _LISTED_WEIGHT.abs()
    both = both.with_columns(is_short=_LISTED_VALUE < 0, is_newest=pl.col("date") == pl.col("date").max())
    within = pl.when("has_value").then(_WEIGHT_WITHIN).otherwise(_WEIGHT_FROM_CLOSES_WITHIN)
    trials = []
    for number, parts in enumerate([[], ["is_short"], ["is_short", "asset_class"], ["is_short", "kind"]]):
        by = [*ACCOUNT, *parts]
        # A part's weights must add up to the whole of that part, or any weight could be called a part's.
        share = (size / size.sum()).fill_nan(0) * (1 if parts else weight.sum())
        trial = both.select(
            *ACCOUNT, "line", "is_past", "is_newest", "has_value", expected=share.over(by), found=weight
        )
        excess = (pl.col("expected") - pl.col("found")).abs() - _WEIGHT_ROUNDING - within * pl.col("found")
        trials.append(trial.with_columns(excess=excess, trial=number).sort("excess").unique(ACCOUNT, keep="last"))
    is_passed = pl.col("excess") <= 0
    best = pl.concat(trials).sort(~is_passed, "trial").unique(ACCOUNT, keep="first").sort(ACCOUNT)
    # Past shares say nothing against their weights, since the closes may have been restated.
    is_telling = pl.col("is_newest") & (pl.col("has_value") | ~pl.col("is_past"))
    return as_checks(
        best.with_columns(subject=_SUBJECT, is_passed=pl.when(is_passed | is_telling).then(is_passed)), "weight"
    )


def have_whole_weights(lines: pl.DataFrame) -> bool:
    """Whether the file's own weights add up to the whole of each account."""
    sums = lines.group_by(ACCOUNT).agg(_LISTED_WEIGHT.sum())["listed_weight"]
    return bool(((sums - 1).abs() < WHOLE_WITHIN).all())


def matched_checks(lines: pl.DataFrame) -> pl.DataFrame:
    """The share of each snapshot's securities that has prices: by weight, or by number where a weight is unknown."""
    weight, is_matched = pl.col("weight").abs(), pl.col("underlying").is_not_null()
    by_weight = pl.when(weight.null_count() == 0).then(weight.filter(is_matched).sum() / weight.sum()).fill_nan(None)
    held = lines.filter(pl.col("weight").ne_missing(0), kind="security")
    rows = held.group_by("date", maintain_order=True).agg(found=pl.coalesce(by_weight, is_matched.mean()))
    is_passed = pl.col("found") >= _LEAST_MATCHED
    return as_checks(rows.with_columns(subject=pl.lit("all"), expected=1.0, is_passed=is_passed), "matched")
