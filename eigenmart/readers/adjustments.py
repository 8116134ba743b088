"""Columns that say what a raw close leaves out: a total return, an adjustment factor, or an ex-rights previous close.

Each gives a correction, the day's true growth over that of the closes, which is 1 on a day with no event. The first
column that shows an event on a day counts. A large correction must remove a jump of the closes, or it is not used.
"""

import math

import polars as pl

from eigenmart.prices.bars import JITTER, PLAIN_SPLIT, VISIBLE_EVENT
from eigenmart.prices.dividends import MISDATED_BARS
from eigenmart.prices.false_moves import RECENT_BARS
from eigenmart.readers.layouts import ADJUSTMENTS, EVENTS
from eigenmart.readers.returns import MISSING_RETURN
from eigenmart.words import some

_PLAIN, _VISIBLE = math.log(PLAIN_SPLIT), math.log(VISIBLE_EVENT)
# A jump stands out at this many times the median move, which is about four standard deviations.
_STANDS_OUT, _USUAL_MOVE = 6, 0.01
# The fall in the price cannot show whether a smaller gain was paid.
_TELLING_GAIN = 0.01
# Exchanges that limit a day's move to 10% see that move often, also on the day of an event.
_LARGE_MOVE = math.log(1.125)
# Half of the last digit of 1.23% and of 1.2%, and a little more.
_FINE_ROUNDING, _COARSE_ROUNDING = 6e-5, 6e-4
_MOVE, _RETURN = pl.col("move"), pl.when(~pl.col("return").is_in(MISSING_RETURN)).then("return")
# The growth that a column named for returns would mean as fractions, percent, logarithms, or an index.
_UNITS = (1 + _RETURN, 1 + _RETURN / 100, _RETURN.exp(), _RETURN / _RETURN.shift().over("symbol"))


def apply_adjustments(bars: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Returns the sorted bars without those columns, and remarks on what the closes did not bear out.

    A corrected day and the day before it get an `adj_close`. On the others, returns come from the closes and the listed
    events, as in any file.
    """
    given = [name for name in ADJUSTMENTS if name in bars.columns]
    if not given:
        return bars, []
    # A factor holds until the next one, and may come from a file of its own.
    factors = [_positive(name).forward_fill().over("symbol") for name in given if name in ("factor", "divisor")]
    if "factor" in given:
        factors.append(pl.when(_before("factor").is_null()).then(_positive("factor")).alias("lone_factor"))
        given.append("lone_factor")
    bars = bars.with_columns(factors).filter(pl.any_horizontal(pl.col("close", *EVENTS).is_not_null()))
    rows = (
        bars.select("symbol", "date", "close", "adj_close", "dividend", "split", *given)
        .with_row_index("row")
        .filter(_positive("close").is_not_null())
        .with_columns(move=pl.col("close") / _before("close"))
    )
    remarks, corrections, misfits = [], [], list[str]()
    if "return" in given:
        growth, misfits = _growth_from_returns(rows)
        corrections.append((_unless_a_day_is_missing(rows, growth), _PLAIN))
        if misfits:
            remarks.append(f"The column of returns does not follow the closes, and is not used, for {some(misfits)}.")
    if "factor" in given or "divisor" in given:
        corrections.append((_from_factors(rows), _VISIBLE))
    if "previous_close" in given:
        growth = rows.select(pl.col("close") / _positive("previous_close")).to_series()
        corrections.append((_unless_a_day_is_missing(rows, growth), _PLAIN))
    checked = [(correction, rows.select(_removes_no_jump(correction, size))) for correction, size in corrections]
    if days := rows.filter(pl.any_horizontal(is_false.to_series() for _, is_false in checked))["symbol", "date"].rows():
        listed = some([f"{symbol} on {day}" for symbol, day in days], 3)
        remarks.append(f"An adjustment is not used where the close does not jump with it: {listed}.")
    sound = [correction.set(is_false.to_series(), 1) for correction, is_false in checked]
    # Some exchanges never adjust their previous close. Any other column vouches for the moves that it leaves.
    has_events = "previous_close" in given and ((sound[-1] - 1).abs() > JITTER).any()
    vouching = [pl.col(name).is_not_null() for name in given if name != "previous_close" or has_events]
    is_vouched = pl.any_horizontal(False, *vouching) & ~pl.col("symbol").is_in(misfits)
    is_real = is_vouched & (_MOVE.log().abs() >= _PLAIN) & pl.col("dividend").is_null() & pl.col("split").is_null()
    return _with_adjusted_closes(bars.drop(given), rows, sound, is_real), remarks


def with_adjusted_closes_in_step(bars: pl.DataFrame) -> pl.DataFrame:
    """Moves a large step of the adjusted close to the bar on which the raw close jumps. Cleaning judges dividends."""
    close, adjusted = pl.col("close"), pl.col("adj_close")
    move = close / _before("close")
    size = pl.when(pl.col("dividend").is_null()).then(adjusted / _before("adj_close") / move).log().fill_nan(None)
    # Few symbols have such a step, and a large source should not be searched further for the others.
    has_step = ((adjusted / close).pct_change().abs() > _LARGE_MOVE / 2) & (close.pct_change().abs() < _LARGE_MOVE)
    symbols = bars.select(pl.col("symbol").filter(has_step).unique())["symbol"]
    rows = bars["symbol", "close", "adj_close", "dividend"].with_row_index("row")
    rows = rows.filter(pl.col("symbol").is_in(symbols.implode())).filter(
        _positive("close") * _positive("adj_close") > 0
    )
    if rows.is_empty():
        return bars
    rows = rows.with_columns(size=size.fill_null(0))
    rows = rows.with_columns(moved=_on_the_day_of_the_jump(rows, pl.col("size"), move.log()))
    rows = rows.with_columns(lead=(pl.col("moved") - pl.col("size")).cum_sum().over("symbol"))
    rows = rows.filter(pl.col("lead").abs() > JITTER)
    if rows.is_empty():
        return bars
    return bars.with_columns(bars["adj_close"].clone().scatter(rows["row"], rows["adj_close"] * rows["lead"].exp()))


def with_gains_counted(bars: pl.DataFrame) -> pl.DataFrame:
    """Adds each capital gain to its dividend. Beside adjusted closes they stay apart, since those count the gain.

    A dividend that is no smaller than a large gain may hold that gain already, as Yahoo's do. Such a day gets adjusted
    closes that count both, which cleaning then checks against the fall in the price.
    """
    if not bars["capital_gain"].count():
        return bars
    gain, close = pl.col("capital_gain"), pl.col("close")
    is_in_doubt = (gain <= pl.col("dividend")) & (gain >= _TELLING_GAIN * close)
    rows = bars.with_row_index("row").filter(_positive("close").is_not_null())
    both = rows.select(pl.when(is_in_doubt).then(1 + (pl.col("dividend") + gain) / close)).to_series()
    bars = _with_adjusted_closes(bars, rows, [both])
    is_added = gain.is_not_null() & (pl.col("adj_close").is_null() | _before("adj_close").is_null())
    paid = pl.when(is_added).then(pl.sum_horizontal("dividend", gain)).otherwise("dividend")
    return bars.with_columns(dividend=paid)


def _removes_no_jump(correction: pl.Series, least_size: float) -> pl.Expr:
    """The day's news may hide much of a jump, so a third of it is enough."""
    size = pl.lit(correction).log()
    makes_jump = (_MOVE.log() + size).abs() > _LARGE_MOVE
    return ((size.abs() >= least_size) & (-_MOVE.log() / size < 1 / 3) & makes_jump).fill_null(False)


def _on_the_day_of_the_jump(rows: pl.DataFrame, size: pl.Expr, jump: pl.Expr) -> pl.Series:
    """Moves each event to a bar nearby, if the close jumps by its size there and not on the event's own day.

    Some vendors date a factor on the last day before its event. `size` and `jump` are logarithms.
    """
    rows = rows.select("symbol", size=size, jump=jump)
    size, jump = pl.col("size").abs(), pl.col("jump").abs()
    usual = jump.shift().rolling_median(RECENT_BARS, min_samples=5).over("symbol").fill_null(_USUAL_MOVE)
    rows = rows.with_columns(is_unshown=(size > (_STANDS_OUT * usual).clip(_USUAL_MOVE, _VISIBLE)) & (jump < size / 3))
    if not rows["is_unshown"].any():
        return rows["size"]

    def fits(days: int) -> pl.Expr:
        there = _before("jump", -days)
        is_likely = (size >= _VISIBLE) | (there < 0)
        return is_likely & ((there.abs() / size - 1).abs() < 1 / 3) & (_before("size", -days).abs() < size / 3)

    shifts = [sign * days for days in range(1, MISDATED_BARS + 1) for sign in (1, -1)]
    rows = rows.with_columns(shift=pl.coalesce(*(pl.when("is_unshown", fits(days)).then(days) for days in shifts), 0))
    moved = (pl.when(shift=days).then("size").shift(days) for days in (0, *shifts))
    return rows.select(pl.sum_horizontal(moved)).to_series()


def _positive(name: str) -> pl.Expr:
    return pl.when(pl.col(name).is_finite() & (pl.col(name) > 0)).then(name)


def _before(name: str, days: int = 1) -> pl.Expr:
    """The rows are sorted, so this needs no grouping."""
    return pl.when(pl.col("symbol") == pl.col("symbol").shift(days)).then(pl.col(name).shift(days))


def _growth_from_returns(rows: pl.DataFrame) -> tuple[pl.Series, list[str]]:
    """In the unit in which each symbol's returns follow its closes. A forward or a cumulative return does in none."""
    names = [str(i) for i in range(len(_UNITS))]
    units = rows.select("symbol", "move", **dict(zip(names, _UNITS, strict=True)))
    misses = units.select("symbol", (pl.col(names) - _MOVE).abs().clip(0, 0.01)).group_by("symbol").mean()
    least = pl.min_horizontal(names)
    chosen = misses.select("symbol", unit=pl.coalesce(pl.when(pl.col(n) == least).then(pl.lit(n)) for n in names))
    units = units.join(chosen, "symbol", "left", maintain_order="left")
    units = units.select("symbol", "move", growth=pl.coalesce(pl.when(unit=name).then(name) for name in names))

    growth, error = pl.col("growth"), (pl.col("growth") - _MOVE).abs()
    # Splits and days with no move show nothing. Of the others a third must agree: a short file may be mostly events.
    is_split = (_MOVE.log().abs() >= _PLAIN) & (growth.log().abs() < _PLAIN)
    telling = units.filter((growth != 1) | (_MOVE != 1), ~is_split).with_columns(error=error, size=(_MOVE - 1).abs())
    usual = telling.group_by("symbol").agg(pl.col("error").quantile(1 / 3, "lower"), pl.col("size").median())
    misfits = usual.filter(pl.col("error") > (pl.col("size") / 4).clip(_FINE_ROUNDING, 0.01))["symbol"].sort()
    rounding = pl.when((growth - growth.round(3)).abs() < 1e-12).then(_COARSE_ROUNDING).otherwise(_FINE_ROUNDING)
    is_event = (error > rounding) & (growth > 0) & growth.is_finite() & ~pl.col("symbol").is_in(misfits.implode())
    return units.select(pl.when(is_event).then(growth)).to_series(), misfits.to_list()


def _unless_a_day_is_missing(rows: pl.DataFrame, growth: pl.Series) -> pl.Series:
    """After a day that the files lack, a one-day growth differs from that of the closes with no event at all.

    That is assumed where weekdays were skipped, and a small correction is a loss or most symbols have one.
    """
    size = (growth / _MOVE).log()
    rows = rows.select("date", size=size, is_after_gap=pl.business_day_count(_before("date"), "date") > 1)
    size = pl.col("size")
    n_corrected = (size.abs() > JITTER).sum().over("date")
    is_common = (n_corrected >= 3) & (2 * n_corrected > pl.len().over("date"))
    is_missing = pl.col("is_after_gap") & (size.abs() < _PLAIN) & ((size < 0) | is_common)
    return rows.select(pl.when(~is_missing).then(size.exp())).to_series()


def _from_factors(rows: pl.DataFrame) -> pl.Series:
    """A divisor is what CRSP and Compustat divide closes by. Other vendors' factors go either way, so the closes tell.

    A large change is taken out in the direction in which the close jumps, if it does. The small ones are dividends,
    which add to the return, unless the last large change showed that the closes are adjusted already. Before the first
    one, closes count as adjusted if they mostly become whole cents only once the factor is taken out, as Qlib's do.
    """
    absent = [
        pl.lit(None, pl.Float64).alias(name)
        for name in ("factor", "lone_factor", "divisor")
        if name not in rows.columns
    ]
    factor, change, split = pl.col("factor"), pl.col("change"), pl.col("split")
    # Some files have 1 on every day but the event's.
    is_back_to_one = ((factor == 1) & (_before("factor", 2) == 1)).fill_null(False)
    rows = rows.with_columns(absent).with_columns(
        split=(_before("divisor") / pl.col("divisor")).fill_null(1),
        change=pl.when(~is_back_to_one).then(factor / _before("factor")).log().fill_null(0),
    )
    rows = rows.with_columns(split=_on_the_day_of_the_jump(rows, split.log(), _MOVE.log()).exp())
    jump, is_large, lone = (_MOVE * split).log(), change.abs() >= _PLAIN, pl.col("lone_factor").log()
    # A factor that is given only on the days of events may be each event's own, and not their product.
    lone_miss, miss = ((own.abs() - jump.abs()).abs() for own in (lone, change))
    is_own = (lone.abs() >= _VISIBLE) & (lone_miss < lone.abs() / 3) & (lone_miss < miss / 2)
    rows = rows.with_columns(change=_on_the_day_of_the_jump(rows, pl.when(is_own).then(lone).otherwise(change), jump))
    is_shown = jump.abs() > change.abs() / 2
    close = pl.col("close")
    looks_adjusted = (_is_in_cents(close / factor) & ~_is_in_cents(close)).fill_null(False)
    are_raw = (
        pl.when(is_large).then(is_shown).forward_fill().fill_null(2 * looks_adjusted.cum_sum() < close.cum_count())
    )
    # By the size of their sum, so that rounding up and down cancels.
    dividends = pl.when(is_large).then(0).otherwise(change).cum_sum().abs().diff()
    is_split = is_large | (is_shown & (change.abs() >= _VISIBLE))
    size = pl.when(~are_raw).then(0).when(is_split).then(-jump.sign() * change.abs()).otherwise(dividends)
    listed = pl.when(split != 1, change == 0).then(1 + pl.col("dividend") / pl.col("close")).fill_null(1)
    return rows.select(size.over("symbol").exp() * split * listed).to_series()


def _is_in_cents(price: pl.Expr) -> pl.Expr:
    """Up to the error of 32-bit numbers."""
    return (price - price.round(2)).abs() <= 3e-7 * price


def _with_adjusted_closes(
    bars: pl.DataFrame, rows: pl.DataFrame, corrections: list[pl.Series], is_real: pl.Expr | bool = False
) -> pl.DataFrame:
    """A move that `is_real` gets adjusted closes with no correction, so that cleaning takes it for no split."""
    # Two adjusted closes of the file's own need no correction, and must not be paired with one made here.
    is_free = pl.all_horizontal(_before("adj_close", days).is_null() for days in (-1, 0, 1, 2))
    shown = [pl.when(is_free, (own - 1).abs() > JITTER).then(own) for own in corrections]
    rows = rows.with_columns(correction=pl.coalesce(*shown, pl.when(is_free, is_real).then(1))).with_columns(
        following=_before("correction", -1)
    )
    rows = rows.filter(pl.col("correction").is_not_null() | pl.col("following").is_not_null())
    later = pl.col("following").fill_null(1).cum_prod(reverse=True).over("symbol")
    adjusted = rows.select(pl.col("close") / later).to_series()
    return bars.with_columns(bars["adj_close"].clone().scatter(rows["row"], adjusted))
