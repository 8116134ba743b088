"""From a symbol as a small file or a setting writes it to the one that the tables have."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from eigenmart.errors import UserError
from eigenmart.prices.renaming import Tickers
from eigenmart.prices.spelling import Speller


@dataclass(frozen=True)
class Names:
    spell: Speller
    tickers: Tickers

    def __call__(self, name: str, first: date | None = None, last: date | None = None) -> str:
        return self.tickers.latest(self.spell(name), first, last)

    def of(self, rows: pl.DataFrame, *days: str | pl.Expr) -> pl.DataFrame:
        """`days` are the first, and perhaps the last, on which the symbol is meant. Adds `is_renamed`."""
        spelled = rows["symbol"].replace({name: self.spell(name) for name in rows["symbol"].unique()})
        concerned = [name for handover in self.tickers.handovers for name in handover.rename[1:]]
        places = spelled.is_in(concerned).arg_true()
        latest = [self.tickers.latest(*row) for row in rows.select(spelled, *days)[places].iter_rows()]
        symbols = spelled.clone().scatter(places, pl.Series(latest, dtype=pl.String))
        return rows.with_columns(symbols, is_renamed=symbols != spelled)


def refuse_two_spellings(rows: pl.DataFrame, key: list[str], column: str, file: str) -> None:
    clashes = rows.filter(pl.col(column).n_unique().over(key) > 1)
    if clashes.height:
        raise UserError(
            f"{file} lists {clashes['symbol'][0]} under two spellings, which disagree on its {column}. "
            "Delete one of them."
        )
