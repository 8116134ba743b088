"""The splits that change a book's counts of shares, and the possible splits that leave those counts in doubt."""

import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import date

import polars as pl

from eigenmart.prices.splits import SPLIT_REACH, usual_split
from eigenmart.tasks.changes import CLOSES
from eigenmart.tasks.context import AnalysisContext

SPLIT_READS = ("data_issues", "overrides", CLOSES)


@dataclass(frozen=True)
class Splits:
    known: dict[str, list[tuple[date, float]]]  # by symbol, each split's day and its new shares per old share
    undecided: pl.DataFrame  # the rows of `orders/undecided_splits.sql`

    @classmethod
    def of(cls, step: AnalysisContext, held: pl.Series, since: date) -> "Splits":
        """Loads the splits after `since` for the symbols in `held`, which may have nulls and repeats."""
        symbols, known = held.drop_nulls().unique().to_list(), defaultdict(list)
        for symbol, day, split, is_approximate in step.query("orders/splits", symbols=symbols, since=since).rows():
            known[symbol].append((day, (usual_split(split) or split) if is_approximate else split))
        return cls(dict(known), step.query("orders/undecided_splits", symbols=symbols))

    def between(self, symbol: str | None, after: date, until: date) -> float:
        """The number of shares on `until` that one share of `after` has become."""
        return math.prod(split for day, split in self.known.get(symbol or "", []) if after < day <= until)

    def symbols_after(self, day: date) -> list[str]:
        """Returns the symbols that have split after `day`, or that may have."""
        known = {symbol for symbol in self.known if self.between(symbol, day, date.max) != 1}
        return sorted(known.union(self.undecided.filter(pl.col("date") > day)["symbol"]))

    def in_doubt(self, lines: pl.DataFrame, day: date) -> list[tuple[str, date]]:
        """The symbol and day of each undecided split that may have changed a count or a value among one day's lines.

        A split is harmless once the positions were written down after a later close, since both the count and the
        price are then of the new shares. An undated file does not say when it was written, so a recent split counts.
        """
        counted_on = lines["changed_on"][0]
        if not lines["is_dated"][0]:
            counted_on -= SPLIT_REACH.item()
        held = lines.filter(pl.col("amount").ne_missing(0), kind="security")["underlying"].drop_nulls()
        is_later = pl.col("next_close_on").fill_null(date.max) > counted_on
        doubts = self.undecided.filter(pl.col("symbol").is_in(held.implode()), pl.col("date") <= day, is_later)
        return list(doubts.select("symbol", "date").iter_rows())
