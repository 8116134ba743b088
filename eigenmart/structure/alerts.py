"""Alerts on one basket's excess coherence, as polars expressions on its rows in date order."""

import polars as pl

YEAR = 252
JUMP_DAYS = 5
SHIFT_DAYS = 15


def jump_score(excess: pl.Expr) -> pl.Expr:
    """The five-day change, in standard deviations of the year of such changes before it began."""
    change = excess - excess.shift(JUMP_DAYS)
    return _in_deviations(change, change.rolling_std(YEAR).shift(JUMP_DAYS))


def shift_score(excess: pl.Expr) -> pl.Expr:
    """How far the last three weeks' mean lies from the year's, in the year's standard deviations."""
    return _in_deviations(excess.rolling_mean(SHIFT_DAYS) - excess.rolling_mean(YEAR), excess.rolling_std(YEAR))


def is_jump(score: pl.Expr) -> pl.Expr:
    return _latch(starts=score > 2.5, ends=score < 1)


def is_shift(score: pl.Expr) -> pl.Expr:
    return _latch(starts=score.abs() > 2, ends=score.abs() < 1)


def _in_deviations(distance: pl.Expr, deviation: pl.Expr) -> pl.Expr:
    return pl.when(deviation > 1e-9).then(distance / deviation)


def _latch(starts: pl.Expr, ends: pl.Expr) -> pl.Expr:
    """Between the two thresholds an alert stays as it was, so that it does not flicker."""
    return pl.when(starts).then(True).when(ends).then(False).forward_fill().fill_null(False)
