"""Small series of one symbol, and their cleaning."""

from dataclasses import fields

import numpy as np

from eigenmart.prices.bars import Bars, source_returns
from eigenmart.prices.cleaning import clean

NAN = np.nan
DAYS = np.busday_offset(np.datetime64("2024-01-01"), np.arange(400))


def make_bars(close, **columns):
    """A column is a list, or a dict of the rows that have a value."""
    arrays = {field.name: np.full(len(close), NAN) for field in fields(Bars)}
    for name, values in {"close": close, **columns}.items():
        for row, value in values.items() if isinstance(values, dict) else enumerate(values):
            arrays[name][row] = value
    return Bars(**arrays | {"date": DAYS[: len(close)]})


def walk(n_days=80, seed=0):
    return 50 * np.cumprod(1 + np.random.default_rng(seed).normal(0, 0.01, n_days))


def cleaned(bars, days=DAYS, **options):
    return clean(bars, source_returns(bars), days, **options)


def kinds(result):
    return {issue.row: issue.kind for issue in result.issues}


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-11)
