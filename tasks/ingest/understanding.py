"""Reads every file of a universe but its books, and says how each was understood. It needs nothing that is stored."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.portfolios.cash import rates_in_force
from eigenmart.prices.bars import source_returns
from eigenmart.prices.currencies import main_unit
from eigenmart.prices.exchanges import Listing, completed, zone_of_symbol
from eigenmart.prices.spelling import speller
from eigenmart.readers.member_changes import ALWAYS
from eigenmart.settings.attributes import AttributeFile
from eigenmart.settings.universe import UniverseSettings
from eigenmart.tasks.cash_rates import read_cash_file, require_cash_like, require_prices
from eigenmart.tasks.ingest.expiry import GAPS_ALLOWED, LIMIT_WITHOUT_GAP
from eigenmart.tasks.ingest.small_files import SmallFiles, refuse_repeated_attributes
from eigenmart.tasks.ingest.source import Source, read_source_ahead
from eigenmart.tasks.signals.plan import make_plan
from eigenmart.user_code.signal_runner import SignalRunner
from eigenmart.words import count, some

Kind = Literal["prices", "members", "sectors", "attributes", "overrides", "renames", "fx", "cash_rate", "signals"]

_REFUSALS_SHOWN = 10


@dataclass(frozen=True)
class FileReport:
    kind: Kind
    file: str  # as the settings have it
    understood: list[str]  # short sentences, as far as reading got
    error: str | None = None  # the refusal. Those of several price files or signals have a line each


def describe_files(home: Path, universe: str, settings: UniverseSettings, cache_home: Path) -> list[FileReport]:
    """Returns a report for the prices and one for each other file. Nothing is downloaded or written under `home`.

    The next ingest of this universe with the same `home` and `cache_home` takes the prices that were read here.
    """
    prices, source = _describe_prices(home, universe, settings, cache_home)
    files = _Files(home, settings, source)
    reports = [prices]
    if settings.members:
        reports.append(files.report("members", settings.members, files.members))
    if settings.sectors:
        reports.append(files.report("sectors", settings.sectors, files.sectors))
    attributes = [files.report_attributes(entry) for entry in settings.attributes]
    reports += attributes
    if settings.overrides:
        reports.append(files.report("overrides", settings.overrides, files.overrides))
    if settings.renames:
        reports.append(files.report("renames", settings.renames, files.renames))
    if settings.fx == "yahoo":
        reports.append(FileReport("fx", "yahoo", ["A run downloads the exchange rates from Yahoo."]))
    elif settings.fx:
        reports.append(files.report("fx", settings.fx, files.rates))
    if file := settings.portfolios.cash_file:
        reports.append(files.report("cash_rate", file, files.cash_rates))
    elif symbol := settings.portfolios.cash_symbol:
        reports.append(files.report("cash_rate", symbol, files.cash_symbol))
    if settings.signals:
        # If a file of attributes is refused, nobody knows which columns a signal may read.
        names = None if any(report.error for report in attributes) else sorted(files.files_by_attribute)
        reports.append(_describe_signals(home, settings.signals, settings, names))
    return reports


def _describe_prices(
    home: Path, universe: str, settings: UniverseSettings, cache_home: Path
) -> tuple[FileReport, Source | None]:
    if settings.is_yahoo:
        return FileReport("prices", "yahoo", ["A run downloads the prices from Yahoo."]), None
    refusals: list[str] = []
    try:
        source = read_source_ahead(home, universe, settings, cache_home, refusals)
    except UserError as error:
        # After a refused file, a complaint about the rest as a whole is likely to be only a consequence.
        source, refusals = None, refusals or [str(error)]
    if (n_hidden := len(refusals) - _REFUSALS_SHOWN) > 0:
        refusals[_REFUSALS_SHOWN:] = [f"This list leaves out {count(n_hidden, 'more refused file')}."]
    name, understood = ", ".join(map(str, settings.prices)), source.understood if source else []
    return FileReport("prices", name, understood, "\n".join(refusals) or None), source


def _describe_signals(home: Path, file: str, settings: UniverseSettings, attributes: list[str] | None) -> FileReport:
    try:
        with closing(SignalRunner(settings.signal_time_limit)) as runner:
            entries = runner.read((home / file).resolve(), file)
    except UserError as error:
        return FileReport("signals", file, [], str(error))
    plan = make_plan(entries, attributes, has_sectors=bool(settings.sectors), has_undated_sectors=False)
    understood = [f"It has {count(len(entries), 'signal')}."]
    if plan.signals:
        understood.append(f"A run computes {some(list(plan.signals), 12)}, and tests each for look-ahead.")
    return FileReport("signals", file, understood, "\n".join(plan.errors.values()) or None)


class _Files:
    """Each method that is named after a kind reads such a file, and returns sentences about its rows."""

    def __init__(self, home: Path, settings: UniverseSettings, source: Source | None) -> None:
        self._home, self._settings, self._source = home, settings, source
        self.files_by_attribute: dict[str, str] = {}

    def report(self, kind: Kind, file: str, read: Callable[[SmallFiles, str], list[str]]) -> FileReport:
        layout: list[str] = []
        notes: list[str] = []
        try:
            totals, error = (
                read(SmallFiles(self._home, self._settings, lambda _: notes.append, layout.append), file),
                None,
            )
        except UserError as refusal:
            totals, error = [], str(refusal)
        # A reader's note is written to follow the file's name.
        sentences = [*layout, *totals, *(note[0].upper() + note[1:] for note in notes)]
        return FileReport(kind, file, list(dict.fromkeys(sentences)), error)

    def report_attributes(self, entry: AttributeFile) -> FileReport:
        def read(files: SmallFiles, file: str) -> list[str]:
            rows = files.attributes(entry)
            refuse_repeated_attributes(file, rows, self.files_by_attribute)
            names = rows["attribute"].unique().sort().to_list()
            self.files_by_attribute |= dict.fromkeys(names, file)
            return [f"Attributes: {some(names, 12) or 'none'}.", _totals(rows, "value", rows["date"]), _lifetime(entry)]

        return self.report("attributes", entry.file, read)

    def members(self, files: SmallFiles, file: str) -> list[str]:
        yardsticks = {self._settings.benchmark, self._settings.portfolios.cash_symbol}
        rows = files.members(file, set(self._source.bars if self._source else ()) - yardsticks)
        days = pl.concat([rows["start"].filter(rows["start"] != ALWAYS), rows["end"]])
        return [_totals(rows, "spell", days), f"The file gives an end for {count(rows['end'].count(), 'spell')}."]

    def sectors(self, files: SmallFiles, file: str) -> list[str]:
        rows = files.sectors(file)
        sectors = rows["sector"].drop_nulls().unique().sort().to_list()
        return [_totals(rows, "row", rows["date"]), f"Sectors: {some(sectors, 12) or 'none'}."]

    def overrides(self, files: SmallFiles, file: str) -> list[str]:
        rows = files.overrides(file)
        return [_totals(rows, "correction", rows["date"])]

    def renames(self, files: SmallFiles, file: str) -> list[str]:
        rows = files.renames(file)
        return [_totals(rows, "renaming", rows["date"])]

    def rates(self, files: SmallFiles, file: str) -> list[str]:
        quotes = files.rates(file, self._likely_currency())
        first, last = min(own.date[0] for own in quotes.values()), max(own.date[-1] for own in quotes.values())
        n_rates = sum(len(rates.date) for rates in quotes.values())
        latest = [f"{base}{quote} {rates.rate[-1]:.6g}" for (base, quote), rates in sorted(quotes.items())]
        return [
            f"{count(n_rates, 'rate')} from {first} to {last}, for {count(len(quotes), 'pair')}.",
            f"Latest rates: {some(latest)}.",
        ]

    def cash_rates(self, files: SmallFiles, file: str) -> list[str]:
        rates = rates_in_force(read_cash_file(self._home, file, self._settings, files.describe))
        first, last = rates.row(0, named=True), rates.row(-1, named=True)
        sentences = [
            f"{count(len(rates), 'rate')} from {first['date']} to {last['date']}.",
            f"The latest is {last['rate']:.3%}, and holds until {last['holds_until']}.",
        ]
        if (rates["known_on"] > rates["date"]).any():
            sentences.append("A rate dated on the first of a month is taken for an average, and used after its period.")
        return sentences

    def cash_symbol(self, _: SmallFiles, name: str) -> list[str]:
        if not self._source:
            return [f"A run loads the prices of {name} with the others, and takes its total return as what cash earns."]
        symbol = speller(self._source.bars)(name)
        require_prices(symbol, list(self._source.bars))
        bars = self._source.bars[symbol].between(self._settings.start, self._settings.end)
        returns = source_returns(bars)
        require_cash_like(symbol, returns)
        return [
            f"Cash earns the total return of {symbol}, which has one on {count(np.isfinite(returns).sum(), 'day')}."
        ]

    def _likely_currency(self) -> str:
        """Returns the universe's currency as far as the prices show it. A file of rates may have it as its base."""
        stated = self._source.listings if self._source else {}
        currencies = {
            symbol: completed(
                stated.get(symbol, [Listing()])[0].filled_from(Listing(None, zone_of_symbol(symbol)))
            ).currency
            for symbol in (self._source.bars if self._source else ())
        }
        by_count = [currency for currency, _ in Counter(currencies.values()).most_common()]
        choices = [self._settings.currency, currencies.get(self._settings.benchmark or ""), *by_count]
        return main_unit(next(filter(None, choices), "USD"))


def _totals(rows: pl.DataFrame, noun: str, days: pl.Series) -> str:
    symbols = rows["symbol"].unique().sort().to_list()
    dates = f"from {days.min()!s} to {days.max()!s}" if days.count() else "with no dates"
    return f"{count(len(rows), noun)} {dates}, for {count(len(symbols), 'symbol')}: {some(symbols, 3) or 'none'}."


def _lifetime(entry: AttributeFile) -> str:
    if entry.max_age == "never":
        return "A value never expires."
    if entry.max_age is not None:
        return f"A value expires when it is over {count(entry.max_age, 'trading day')} old."
    return (
        f"A value expires after {GAPS_ALLOWED} times the attribute's usual gap, "
        f"or after {LIMIT_WITHOUT_GAP} trading days while no gap is known."
    )
