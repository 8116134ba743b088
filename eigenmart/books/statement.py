"""One reading of a positions file, before any price is known."""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal

import polars as pl

UNITS = ("weight", "value", "shares")
# What `value_currency` holds for a value that is in the account's currency, and for one in the line's own currency.
OF_ACCOUNT, LOCAL = "", "LOCAL"

Proof = Literal["total", "weights", "values", "todays_closes"]


@dataclass(frozen=True)
class Doubt:
    """Something that a reading assumes. The reading is accepted only if one of `proofs` holds.

    - `total`: a stated total or net value equals the sum of all lines.
    - `weights`: the weights add up to the whole account.
    - `values`: the value of each of `lines` is its shares times its close.
    - `todays_closes`: all values are those of the latest closes, although the lines have earlier dates.
    """

    question: str  # the refusal, which ends with the settings line that answers it
    proofs: tuple[Proof, ...] = ()
    lines: tuple[int, ...] = ()


@dataclass(frozen=True)
class Statement:
    """A line's `kind` is security, cash, option, future, other, or net_value for the account's stated net value.

    A line gets the returns of its `underlying`. Its `value_currency` is null if the file does not say.
    """

    lines: pl.DataFrame
    totals: pl.DataFrame  # line, date, account, label, value, weight and currency of each stated sum
    unit: str  # the first of weight, value and shares that the file gives
    headers: dict[str, str]  # the file's header for each role
    base_currency: str | None = None
    has_date_column: bool = False  # otherwise its dates, if any, are those of its titles
    has_weights_by_account: bool = False  # the header says so
    possible_days: list[date] = field(default_factory=list)  # of a title that does not tell day from month
    other_columns: list[tuple[str, str]] = field(default_factory=list)  # a role, and another header that could play it
    doubts: tuple[Doubt, ...] = ()
    notes: tuple[str, ...] = ()
