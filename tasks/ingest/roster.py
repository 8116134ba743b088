"""Who is in a universe, and who else needs prices, according to the settings and the small files."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

import polars as pl

from eigenmart.prices.names import Names, refuse_two_spellings
from eigenmart.prices.renaming import Tickers
from eigenmart.prices.spelling import Speller
from eigenmart.prices.trading_days import Spell, merge_spells
from eigenmart.readers.overrides import VALUES
from eigenmart.readers.sectors import GROUPINGS, LABELS
from eigenmart.tasks.book_files import BookReader
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.held_symbols import held_symbols
from eigenmart.tasks.ingest.small_files import SmallFiles
from eigenmart.words import some


@dataclass(frozen=True)
class Roster:
    """Every symbol is the company's latest ticker, spelled as the price source spells it."""

    symbols: list[str] | None
    spells: dict[str, list[Spell]] | None
    benchmark: str | None
    cash_symbol: str | None  # its return is what cash earns
    studied: list[str]
    sectors: pl.DataFrame  # symbol, date (null when undated), name, sector, industry, company, isin; in order of date
    book_reader: BookReader
    held: dict[str, date]  # the symbols of the books, each with the day from which it needs prices
    overrides: pl.DataFrame  # symbol, date, close, split, final_return, note
    tickers: Tickers

    def extras(self, day: date) -> set[str]:
        """The symbols that need prices by `day`, members or not."""
        held = (symbol for symbol, first_day in self.held.items() if first_day <= day)
        return {*held, *self.studied, *self.yardsticks}

    @property
    def yardsticks(self) -> set[str]:
        """The symbols that results are measured against. They are members only if the user names them as such."""
        return set(filter(None, (self.benchmark, self.cash_symbol)))

    @property
    def has_leavers(self) -> bool:
        """Whether a member has ever left. An end that is still to come, such as 2099-12-31, is no sign of that."""
        return any(end for spells in self.spells_until(date.today()).values() for _, end in spells)

    def spells_until(self, day: date) -> dict[str, list[Spell]]:
        """The membership file as it could have been known on `day`."""
        allowed = None if self.symbols is None else {*self.symbols, *self.extras(day)}
        return {
            symbol: [(start, end if end and end <= day else None) for start, end in spells if start <= day]
            for symbol, spells in (self.spells or {}).items()
            if spells and spells[0][0] <= day and (allowed is None or symbol in allowed)
        }


def read_roster(step: IngestContext, spell: Speller, tickers: Tickers, priced: Collection[str] = ()) -> Roster:
    """`priced` are the symbols in the user's files."""
    settings, names = step.settings, Names(spell, tickers)
    book_reader = BookReader(step.book_files, names, priced)
    return Roster(
        symbols=settings.symbols and sorted(set(map(names, settings.symbols))),
        spells=_spells(step, settings.members, names, priced) if settings.members else None,
        benchmark=settings.benchmark and names(settings.benchmark),
        cash_symbol=settings.portfolios.cash_symbol and names(settings.portfolios.cash_symbol),
        studied=list(map(names, settings.indicator_studies)),
        sectors=_sectors(step, names),
        book_reader=book_reader,
        held=held_symbols(step, book_reader),
        overrides=_overrides(step, names),
        tickers=tickers,
    )


def _spells(step: IngestContext, file: str, names: Names, priced: Collection[str]) -> dict[str, list[Spell]]:
    others = set(priced) - {
        names(name or "") for name in (step.settings.benchmark, step.settings.portfolios.cash_symbol)
    }
    rows = SmallFiles(step.home, step.settings, step.note_about).members(file, others)
    rows = names.of(rows, "start", pl.col("end").fill_null(date.max))
    if undated := rows.filter(pl.col("start").is_null())["symbol"].to_list():
        step.note(f"{file}: spells with no start date are left out: {some(undated)}.")
    spells = defaultdict(list)
    for symbol, start, end in rows.drop_nulls("start").select("symbol", "start", "end").iter_rows():
        spells[symbol].append((start, end))
    return {symbol: merge_spells(own) for symbol, own in spells.items()}


def _sectors(step: IngestContext, names: Names) -> pl.DataFrame:
    file = step.settings.sectors
    if not file:
        return pl.DataFrame(schema={"symbol": pl.String, "date": pl.Date, **dict.fromkeys(LABELS, pl.String)})
    rows = SmallFiles(step.home, step.settings, step.note_about).sectors(file)
    # Of a company's rows for one date, that under its latest ticker counts.
    rows = names.of(rows, "date").sort("date", "is_renamed", maintain_order=True)
    for grouping in GROUPINGS:
        own = rows.filter(~pl.col("is_renamed")).drop_nulls(grouping)
        refuse_two_spellings(own, ["symbol", "date"], grouping, str(step.home / file))
    return rows.group_by("symbol", "date", maintain_order=True).agg(pl.col(LABELS).first(ignore_nulls=True))


def _overrides(step: IngestContext, names: Names) -> pl.DataFrame:
    settings = step.settings
    if not settings.overrides:
        numbers = dict.fromkeys(VALUES, pl.Float64)
        return pl.DataFrame(schema={"symbol": pl.String, "date": pl.Date, **numbers, "note": pl.String})
    path = step.home / settings.overrides
    rows = names.of(SmallFiles(step.home, step.settings, step.note_about).overrides(settings.overrides), "date")
    for column in reversed(VALUES):
        refuse_two_spellings(rows, ["symbol", "date"], column, str(path))
    return rows.drop("is_renamed").unique(["symbol", "date"], keep="first").sort("symbol", "date")
