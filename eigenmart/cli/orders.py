"""`eigenmart orders`: what a book would trade if its strategy rebalanced at the last close."""

import csv
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import polars as pl
from duckdb import DuckDBPyConnection

from eigenmart.cli.query import UnixLines
from eigenmart.cli.sections import Section, print_remarks, print_sections
from eigenmart.errors import UserError
from eigenmart.report.open_orders import open_rebalances, order_remarks
from eigenmart.settings.books import BookSettings, Limits
from eigenmart.settings.strategies import LIMIT_NAMES
from eigenmart.settings.universe import UniverseSettings
from eigenmart.tasks.changes import Changes
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.market import Market
from eigenmart.tasks.orders import ORDERS, Summary, book_orders, days_due
from eigenmart.warehouse.migrations import stored_format
from eigenmart.warehouse.older_releases import open_in_this_format
from eigenmart.warehouse.spreadsheets import as_inert
from eigenmart.warehouse.store import Store
from eigenmart.words import count, some

_COLUMNS = ("symbol", "shares", "price", "currency", "value", "cost", "held_shares", "weight_before", "weight_after")
_FORMATS = {
    "shares": ",.10g",
    "held_shares": ",.10g",
    "price": ",.6g",
    "value": ",.0f",
    "cost": ",.0f",
    "cash": ",.0f",
}
_SETTINGS = ("attributes", "benchmark", "features", "holdings", "portfolios", "risk", "sectors")
_IGNORABLE = (*LIMIT_NAMES, *(f"limits.{name}" for name in Limits.model_fields))


def print_orders(
    home: Path,
    name: str | None,
    universe: str | None,
    strategy: str | None,
    ignored: list[str],
    output: Literal["table", "csv", "json"],
) -> None:
    if unknown := [limit for limit in ignored if limit not in _IGNORABLE]:
        raise UserError(f"--ignore {unknown[0]} is no limit. They are {', '.join(_IGNORABLE)}.")
    with open_in_this_format(home) as connection, _stdout_kept_clear():
        step, name, book = _find(home, connection, name, universe, strategy)
        day = step.calendar.days[-1]
        rows, summary = next(book_orders(step, name, book, [day], ignored), (pl.DataFrame(), None))
        if summary is None:
            raise UserError(f"{name} has no positions on {day}, or there is no risk model yet. The run's summary says.")
        if summary["problem"]:
            hint = " To try without a limit, give --ignore and its name." * ("least change" in summary["problem"])
            raise UserError(f"{name} has no orders on {day}: {summary['problem']}.{hint}")
        remarks = list(filter(None, [*order_remarks(summary), _what_is_due(step, connection, summary)]))
    rows = rows.select(_COLUMNS).sort("value", "symbol")  # sales first, since they pay for the rest
    if output == "table":
        print_sections(_title(step, summary), _sections(rows, summary), output)
    elif output == "json":
        print(json.dumps(list(map(_whole_numbers, rows.to_dicts())), ensure_ascii=False))
    else:
        cells = (
            [as_inert(c) if isinstance(c, str) else c for c in _whole_numbers(row).values()] for row in rows.to_dicts()
        )
        csv.writer(UnixLines()).writerows([_COLUMNS, *cells])
    print_remarks(remarks, output)


@contextmanager
def _stdout_kept_clear() -> Iterator[None]:
    """The integer solver's C code now and then prints a line, which would spoil CSV and JSON."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def _find(
    home: Path, connection: DuckDBPyConnection, name: str | None, universe: str | None, strategy: str | None
) -> tuple[AnalysisContext, str, BookSettings]:
    """The book, with the settings that the last run had."""
    if stored_format(connection) == 1:
        raise UserError("The warehouse is from an earlier version. Run a night with this one first.")
    store = Store(connection, run_id=0)
    settings = {own: _stored_settings(text) for own, text in store.query("orders/settings").iter_rows()}
    books = [
        (own, key, book) for own in settings for key, book in settings[own].holdings.items() if universe in (None, own)
    ]
    found = [own for own in books if (own[1] == name if name else strategy or own[2].follows)] or books * (not name)
    if len(found) != 1:
        listed = some([f"{key} in {own}" for own, key, _ in found or books], 20) or "none"
        raise UserError(f"Name one of the books, and its --universe if several have it. There are: {listed}.")
    [(universe, name, book)], known = found, settings[found[0][0]].all_strategies
    if (follows := strategy or book.follows) not in known:
        what = f"There is no strategy {follows}" if follows else f"{name} follows no strategy. Set its `follows`"
        raise UserError(f"{what}, or give --follow with one of {', '.join(known)}.")
    market = Market(store, universe)
    step = AnalysisContext(
        declaration=ORDERS,
        universe=universe,
        settings=settings[universe],
        home=home,
        store=store,
        own_causes={},
        changes=Changes(),
        show_progress=lambda *_: None,
        market=market,
        workers=None,  # type: ignore[arg-type]
        since=market.calendar.days[-1],
    )
    return step, name, book.model_copy(update={"follows": follows})


def _stored_settings(text: str) -> UniverseSettings:
    stored = json.loads(text)
    return UniverseSettings.model_validate({name: stored[name] for name in _SETTINGS} | {"prices": "stored"})


def _title(step: AnalysisContext, summary: Summary) -> str:
    amounts = ", ".join(f"{name} {summary[name]:,.0f}" for name in ("bought", "sold", "cost"))
    whose = f"{summary['portfolio']} in {step.universe} to {summary['strategy']}, at the closes of {summary['date']}"
    return f"{whose}: {count(summary['n_orders'], 'order')}, {amounts} {step.currency or ''}".rstrip()


def _sections(rows: pl.DataFrame, summary: Summary) -> list[Section]:
    figures = [
        (name, summary[f"{name}_before"], summary[f"{name}_after"])
        for name in ("cash", "volatility", "value_at_risk", "tracking_error")
    ]
    book = pl.DataFrame(figures, ["figure", "before", "after"], orient="row").fill_nan(None).drop_nulls("after")
    return [Section("orders", "Orders", rows, _FORMATS)] * bool(len(rows)) + [
        Section("book", "The book", book, _FORMATS)
    ]


def _what_is_due(step: AnalysisContext, connection: DuckDBPyConnection, summary: Summary) -> str | None:
    """None on a rebalance day, when the orders speak for themselves."""
    day, strategy = summary["date"], summary["strategy"]
    if day in days_due(step, strategy):
        return None
    for row in open_rebalances(connection):
        if (row["universe"], row["portfolio"], row["strategy"]) == (step.universe, summary["portfolio"], strategy):
            return f"The rebalance of {row['date']} is still open. These orders are worked out afresh for {day}."
    return f"{day} is no rebalance day of {strategy}, so nothing is due."


def _whole_numbers(row: dict[str, Any]) -> dict[str, Any]:
    """A broker's upload takes 100, and not 100.0."""
    return row | {name: int(row[name]) for name in ("shares", "held_shares") if row[name].is_integer()}
