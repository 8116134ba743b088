"""Reads a universe's own price files and tables into each symbol's bars. It needs nothing that is stored."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from eigenmart.prices.bars import Bars
from eigenmart.prices.exchanges import Listing
from eigenmart.prices.yahoo_habits import (
    at_end_of_day,
    is_currency_pair,
)
from eigenmart.readers import read_prices
from eigenmart.readers.databases import query_duckdb, query_postgres, select_all
from eigenmart.readers.limits import MAX_BARS
from eigenmart.readers.refusals import Refusals, collecting
from eigenmart.readers.scratch import Scratch
from eigenmart.settings.home import cache_folder
from eigenmart.settings.ingest import DatabaseSource
from eigenmart.settings.universe import UniverseSettings
from eigenmart.tasks.ingest.columns import by_symbol, to_bars
from eigenmart.words import some


@dataclass(frozen=True)
class Source:
    """As `PriceFiles`, by the symbols as they are written."""

    bars: dict[str, Bars]
    understood: list[str]  # its `notes`
    remarks: list[str]
    empty_files: list[str]
    redated: list[str]
    listings: dict[str, list[Listing]]


_read_ahead: dict[str, Source] = {}


def read_source(home: Path, universe: str, settings: UniverseSettings, cache_home: Path | None = None) -> Source:
    read_ahead = _read_ahead.pop(_terms(home, universe, settings, cache_home), None)
    return read_ahead or _read(home, universe, settings, cache_home)


def read_source_ahead(
    home: Path, universe: str, settings: UniverseSettings, cache_home: Path, refusals: list[str]
) -> Source:
    """Reads all that can be read, and adds to `refusals`. With none, the next `read_source` takes this result."""
    # Only one source is held, since each may fill much of the memory.
    _read_ahead.clear()
    source = _read(home, universe, settings, cache_home, refusals)
    if not refusals:
        _read_ahead[_terms(home, universe, settings, cache_home)] = source
    return source


def _terms(home: Path, universe: str, settings: UniverseSettings, cache_home: Path | None) -> str:
    return repr((home, cache_home, universe, settings.prices, _reading(settings)))


def _reading(settings: UniverseSettings) -> dict[str, Any]:
    names = ("symbol", "date_order", "decimal", "columns", "returns", "evening_stamps")
    return {name: getattr(settings, name) for name in names}


def _read(
    home: Path, universe: str, settings: UniverseSettings, cache_home: Path | None, refusals: Refusals = None
) -> Source:
    files = [own for own in settings.prices if isinstance(own, str)]
    cache = cache_folder(cache_home or home, "prices", universe)
    scratch = Scratch(cache)
    tables = _query_databases(home, settings, scratch, refusals)
    read = read_prices(files, home, tables=tables, cache=cache, refusals=refusals, **_reading(settings))
    columns = read.bars.to_dict()
    source = Source({}, read.notes, read.remarks, read.empty_files, read.redated, read.listings)
    del read, columns["capital_gain"]  # `by_symbol` frees each column as it goes
    columns = {name: own for name, own in columns.items() if own.count()}
    source.bars.update((symbol, to_bars(own)) for symbol, own in by_symbol(columns, scratch).items())
    if pairs := list(filter(is_currency_pair, source.bars)):
        source.bars.update((symbol, at_end_of_day(source.bars[symbol])) for symbol in pairs)
        source.remarks.append(f"Yahoo's closes of {some(pairs, 3)} are a day late, so the next day's open is taken.")
    return source


def _query_databases(
    home: Path, settings: UniverseSettings, scratch: Scratch, refusals: Refusals
) -> dict[str, pl.DataFrame]:
    tables = {}
    for number, source in enumerate(settings.prices, start=1):
        if isinstance(source, DatabaseSource):
            query = source.query or select_all(source.table or "")
            name = f"{source} ({number})" if str(source) in tables else str(source)
            with collecting(refusals):
                if source.database:
                    tables[name] = query_duckdb(home / Path(source.database).expanduser(), query, MAX_BARS, scratch)
                elif source.url_env:
                    tables[name] = query_postgres(source.url_env, query, MAX_BARS, scratch)
    return tables
