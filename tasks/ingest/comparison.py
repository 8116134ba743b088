"""Compares one symbol's cleaned rows with its stored ones, to tell what the analyses must recompute."""

from datetime import date

import numpy as np

from eigenmart.prices.bars import JITTER, Bars
from eigenmart.prices.revisions import common_rows, is_same, rounding_error
from eigenmart.tasks.ingest.columns import Columns, to_bars


def first_change(rows: Columns, stored: Columns | None, is_studied: bool) -> date:
    """The first day on which the analyses would see something else; `date.max` if there is none."""
    days = rows["date"]
    if stored:
        _, new, old = np.intersect1d(days, stored["date"], assume_unique=True, return_indices=True)
        is_unchanged = is_same(1 + rows["total_return"][new], 1 + stored["total_return"][old], 1e-12)
        for name in ("is_observed", "spans_gap"):
            is_unchanged &= rows[name][new] == stored[name][old]
        value, stored_value = (own["traded_value"] * np.nan_to_num(own["fx_rate"], nan=1) for own in (rows, stored))
        is_unchanged &= is_same(value[new], stored_value[old], 1e-12)
        changed = [np.setxor1d(days, stored["date"], assume_unique=True), days[new[~is_unchanged]]]
        if is_studied:
            changed.append(_days_with_other_range(to_bars(rows), to_bars(stored)))
        days = np.concatenate(changed)
    day: date = days.min().item() if len(days) else date.max
    return day


def first_other_close(rows: Columns, stored: Columns) -> date | None:
    """Returns the first day on which a share has another price or splits otherwise, whatever became of the returns."""
    days, new, old = np.intersect1d(rows["date"], stored["date"], assume_unique=True, return_indices=True)
    are_same = [is_same(rows[name][new], stored[name][old], 0) for name in ("close", "fx_rate", "split")]
    return min(days[~np.all(are_same, axis=0)][:1].tolist(), default=None)


def _days_with_other_range(bars: Bars, stored: Bars) -> np.ndarray:
    """Indicators see high and low as multiples of the close, which a rescaling moves only by its rounding."""
    new, old = common_rows(bars, stored)
    now, before = bars[new], stored[old]
    rounding = rounding_error(now.close) + rounding_error(before.close)
    allowance = JITTER + np.where(is_same(now.close, before.close), 0, 2 * rounding)
    is_unchanged = np.ones(len(now), dtype=bool)
    for price, price_before in ((now.high, before.high), (now.low, before.low)):
        is_unchanged &= is_same(price / now.close, price_before / before.close, allowance)
    return now.date[~is_unchanged]
