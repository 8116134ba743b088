"""What a source of prices delivers, and the source that is the user's own files and tables."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import polars as pl

from eigenmart.errors import UserError
from eigenmart.prices.bars import Bars, Days
from eigenmart.prices.exchanges import Listing
from eigenmart.prices.spelling import nearest, speller
from eigenmart.readers import read_prices
from eigenmart.readers.databases import query_duckdb, query_postgres, select_all
from eigenmart.readers.limits import MAX_BARS, refuse_large_universe
from eigenmart.readers.scratch import Scratch
from eigenmart.settings.ingest import DatabaseSource
from eigenmart.tasks.context import IngestContext
from eigenmart.tasks.ingest.columns import by_symbol, to_bars
from eigenmart.tasks.ingest.renames import rename
from eigenmart.tasks.ingest.roster import Roster, read_roster


@dataclass(frozen=True)
class Received:
    roster: Roster
    bars: dict[str, Bars]  # each symbol's whole history
    failures: dict[str, str] = field(default_factory=dict)  # why a download failed
    empty_files: list[str] = field(default_factory=list)
    redated: frozenset[str] = frozenset()  # the symbols whose bars are dated the day after their stamps
    checked_through: date | None = None  # the last day that was over, if the source tells
    late_days: dict[str, tuple[date, ...]] = field(default_factory=dict)  # sessions that have no close yet
    over: dict[str, date] = field(default_factory=dict)  # the last day that was over at each symbol's exchange
    listings: dict[str, list[Listing]] = field(default_factory=dict)  # what the source says, latest first
    renamed_days: dict[str, Days] = field(default_factory=dict)  # those that the source has, where renaming moved some


def receive_files(step: IngestContext, until: date | None) -> Received:
    settings = step.settings
    read = read_prices(
        [source for source in settings.prices if isinstance(source, str)],
        step.home,
        tables=_query_databases(step),
        cache=step.cache("prices"),
        symbol=settings.symbol,
        date_order=settings.date_order,
        decimal=settings.decimal,
        columns=settings.columns,
        returns=settings.returns,
        evening_stamps=settings.evening_stamps,
    )
    for remark in read.remarks:
        step.note(remark)
    columns, empty_files, redated = _with_gains_in_dividends(read.bars).to_dict(), read.empty_files, read.redated
    listings = read.listings
    del read, columns["capital_gain"]  # `by_symbol` frees each column as it goes
    columns = {name: own for name, own in columns.items() if own.count()}
    as_written = {symbol: to_bars(own) for symbol, own in by_symbol(columns, Scratch(step.cache("prices"))).items()}
    in_files, tickers = rename(step, as_written, speller(as_written))
    renamed_days = {symbol: own.date for symbol, own in as_written.items() if in_files.get(symbol) is not own}
    for handover in tickers.handovers:
        _, old, new = handover.rename
        if handover.displaced:
            listings[handover.displaced] = listings.get(new, [])
        listings[new] = listings.get(new) or listings.get(old, [])
    roster = read_roster(step, speller(as_written.keys() | in_files.keys()), tickers, in_files)
    files = ", ".join(map(str, settings.prices))
    for setting, symbols in (("benchmark", [roster.benchmark]), ("indicator_studies", roster.studied)):
        for symbol in symbols:
            if symbol and symbol not in in_files:
                raise UserError(
                    f"{setting} names {symbol}, which has no prices in {files}. "
                    f"The nearest there is {nearest(symbol, in_files)}. Correct it, or add its file to `prices`."
                )
    if roster.symbols and not in_files.keys() & roster.symbols:
        raise UserError(
            f"None of `symbols` has prices in {files}. The nearest to {roster.symbols[0]} there is "
            f"{nearest(roster.symbols[0], in_files)}. Spell them as the files do."
        )
    bars = {symbol: own.between(settings.start, until) for symbol, own in in_files.items()}
    if not any(bars.values()):
        first = min(own.date[0] for own in in_files.values())
        last = max(own.date[-1] for own in in_files.values())
        raise UserError(
            f"The prices in {files} run from {first} to {last}, and none is in the range asked for. "
            "Check `start`, `end` and --as-of."
        )
    members = bars.keys() & (roster.symbols or roster.spells or bars)
    refuse_large_universe([bars[symbol].date for symbol in members], files)
    return Received(
        roster, bars, empty_files=empty_files, redated=frozenset(redated), listings=listings, renamed_days=renamed_days
    )


def _query_databases(step: IngestContext) -> dict[str, pl.DataFrame]:
    tables, scratch = {}, Scratch(step.cache("prices"))
    for number, source in enumerate(step.settings.prices, start=1):
        if isinstance(source, DatabaseSource):
            query = source.query or select_all(source.table or "")
            name = f"{source} ({number})" if str(source) in tables else str(source)
            if source.database:
                tables[name] = query_duckdb(step.home / Path(source.database).expanduser(), query, MAX_BARS, scratch)
            elif source.url_env:
                tables[name] = query_postgres(source.url_env, query, MAX_BARS, scratch)
    return tables


def _with_gains_in_dividends(bars: pl.DataFrame) -> pl.DataFrame:
    """Beside adjusted closes they stay apart: Yahoo's dividends include the gains already."""
    if not bars["capital_gain"].count():
        return bars
    is_added = pl.col("capital_gain").is_not_null() & pl.col("adj_close").is_null()
    paid = pl.when(is_added).then(pl.sum_horizontal("dividend", "capital_gain")).otherwise("dividend")
    return bars.with_columns(dividend=paid)
