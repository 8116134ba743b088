"""Which column of a price table holds what, for which symbol."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from eigenmart.readers.dates import is_date
from eigenmart.readers.grids import Body
from eigenmart.readers.headers import (
    LISTINGS,
    squeeze,
)

EVENTS = ("dividend", "split", "capital_gain")
FIELDS = ("open", "high", "low", "close", "adj_close", "volume", *EVENTS)
# These correct a raw close, and are not stored.
ADJUSTMENTS = ("return", "factor", "divisor", "previous_close")
# Few files have these, so the bars have no column for them unless one does.
OPTIONAL = (*ADJUSTMENTS, "turnover")
VALUES = (*FIELDS, *OPTIONAL)
KEYS = ("symbol", "date", "time", "series", "id", *LISTINGS)
CLOSES = {"close", "adj_close"}
ROW_NUMBERS = re.compile(r"|[Ii]ndex|Unnamed: \d+|__index_level_\d__")


@dataclass(frozen=True)
class Layout:
    body: Body
    kind: str
    # The columns that say whose bar a row is, and when. There is no date where the file's name has it.
    keys: dict[str, int]
    # Each symbol's columns by field, and its own date if it has one. The key is "" where the header names none.
    series: dict[str, dict[str, int]]

    def columns(self, *fields: str) -> list[int]:
        return [found[name] for found in self.series.values() for name in fields or VALUES if name in found]

    @property
    def dates(self) -> list[int]:
        return sorted(set(self.columns("date"))) or ([self.keys["date"]] if "date" in self.keys else [])

    @property
    def ignored(self) -> list[str]:
        used = {*self.keys.values(), *self.dates, *self.columns()}
        return [cell for c, cell in enumerate(self.body.header) if c not in used and not ROW_NUMBERS.fullmatch(cell)]

    def blocks(self) -> Iterator[Self]:
        """A layout for each column of dates."""
        if not self.columns("date"):
            yield self
            return
        blocks: dict[int, dict[str, dict[str, int]]] = {}
        for symbol, found in self.series.items():
            blocks.setdefault(found["date"], {})[symbol] = found
        yield from (replace(self, keys={"date": date}, series=series) for date, series in blocks.items())

    @property
    def first_date(self) -> str:
        cells = (row[c] for row in self.body.grid.top[self.body.skip :] for c in self.dates[:1] if len(row) > c)
        return next(filter(is_date, cells), "")

    @property
    def is_yfinance(self) -> bool:
        """yfinance lists these two, and leaves out Adj Close when its closes include both."""
        names = " ".join(squeeze(self.body.header[column]) for column in self.columns("dividend", "split"))
        return "dividends" in names and "stocksplits" in names
