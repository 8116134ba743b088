"""Correlations between markets that close at different hours.

News from New York's afternoon reaches Tokyo's close of the next day, so returns of one date correlate too little.
Overlapping returns of several days share nearly all of their hours. Their covariance is that of Newey and West (1987).
"""

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats

SPAN = 5
MIN_HOURS_APART = 2
# Chosen on S&P 500 members mixed with stocks from Tokyo and Europe, before 2018.
MAIN_ZONE_SHARE = 0.9


def are_apart(closing_hours: Floats, is_counted: Bools | bool = True) -> Bools:
    """Whether the counted symbols close at different hours. `is_counted` may have a row for each day."""
    hours = np.where(is_counted, closing_hours, np.nan)
    spread = np.fmax.reduce(hours, axis=-1, initial=-np.inf) - np.fmin.reduce(hours, axis=-1, initial=np.inf)
    return np.asarray(spread >= MIN_HOURS_APART)


def span_for(closing_hours: Floats) -> int:
    """The days of returns to add up before these symbols are compared."""
    return SPAN if are_apart(closing_hours) else 1


def outside_main_zone(closing_hours: Floats) -> Bools:
    """Marks the few symbols that close at other hours than nearly all the rest.

    Nothing is marked unless one zone has `MAIN_ZONE_SHARE` of the symbols.
    """
    if not are_apart(closing_hours):
        return np.zeros(len(closing_hours), dtype=bool)
    hours_later = closing_hours - np.unique(closing_hours)[:, None]
    zones = (hours_later >= 0) & (hours_later < MIN_HOURS_APART)
    is_outside: Bools = ~zones[zones.sum(axis=1).argmax()]
    return is_outside & (np.mean(~is_outside) >= MAIN_ZONE_SHARE)


def overlapping_sums(values: Floats, span: int) -> Floats:
    """The sum of every `span` consecutive rows, over the root of `span` to keep the scale of one day.

    The sums at either end are partial, so there are `span - 1` more rows, and every day counts equally.
    """
    if span == 1:
        return values
    sums = np.zeros((len(values) + span - 1, *values.shape[1:]))
    for lag in range(span):
        sums[lag : lag + len(values)] += values
    sums /= np.sqrt(span)
    return sums


def trailing_sums(values: Floats, span: int) -> Floats:
    """Those that end on each row. A gap adds nothing, and stays a gap."""
    return np.where(np.isnan(values), np.nan, overlapping_sums(np.nan_to_num(values), span)[: len(values)])


def independent_share(span: int) -> float:
    """What one overlapping sum is worth to a correlation, beside an independent row."""
    return 3 * span / (2 * span**2 + 1)
