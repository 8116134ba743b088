"""The orders of the books that follow a strategy, on its rebalance days. Nothing is sent anywhere."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import date
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.numerics.long_form import by_symbol, with_keys
from eigenmart.portfolios.costs import IMPACT_DAYS
from eigenmart.risk.calibration import NO_MULTIPLES, Calibration, Multiples
from eigenmart.risk.timing import TIMING_DAYS
from eigenmart.settings.books import BookSettings
from eigenmart.settings.strategies import CustomStrategy
from eigenmart.tasks.calibrations import stored_calibrations
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.costs import COST_SETTINGS
from eigenmart.tasks.mandates.aims import AIM_READS, Aim, built_in_aims, load_aims
from eigenmart.tasks.mandates.days import MARKET_READS, MarketDay, market_days
from eigenmart.tasks.mandates.problems import Mandate
from eigenmart.tasks.orders.account import account_of
from eigenmart.tasks.orders.overdue import days_first_shown, overdue_since, why_void
from eigenmart.tasks.orders.refusals import require_known_positions
from eigenmart.tasks.orders.splits import SPLIT_READS, Splits
from eigenmart.tasks.orders.ticket import Ticket
from eigenmart.tasks.schedules import built_in_rebalances, rebalance_days
from eigenmart.tasks.step import Step
from eigenmart.warehouse import catalog
from eigenmart.words import some

Summary = dict[str, Any]  # a row of order_summaries


def write_orders(step: AnalysisContext) -> None:
    followed = [step.settings.portfolios.custom.get(str(book.follows)) for book in step.settings.followers.values()]
    if not any(own and own.signal for own in followed):
        step = replace(step, since=step.since_apart_from("features", "signal_definitions", "signals"))
    orders, summaries = [], []
    for name, book in step.settings.followers.items():
        for rows, summary in book_orders(step, name, book, days_due(step, str(book.follows))):
            orders += [rows] * (not rows.is_empty())
            summaries.append(summary)
    first_shown = days_first_shown(step, summaries)
    step.write("orders", orders, since=step.since)
    step.write("order_summaries", pl.DataFrame(summaries, infer_schema_length=None), since=step.since)
    books = step.settings.followers.items()
    overdue = [row for name, book in books if (row := _overdue_row(step, name, book, first_shown))]
    step.write("overdue_rebalances", pl.DataFrame(overdue, infer_schema_length=None))


def days_due(step: AnalysisContext, strategy: str) -> list[date]:
    """Returns the strategy's rebalance days from `since`, also those on which it has no target."""
    custom = step.settings.portfolios.custom.get(strategy)
    days = rebalance_days(step, custom.rebalance) if custom else built_in_rebalances(step, strategy)
    return [day for day in days if day >= step.since]


def _overdue_row(
    step: AnalysisContext, name: str, book: BookSettings, first_shown: dict[tuple[str, date], date]
) -> dict[str, Any] | None:
    """The book's row of overdue_rebalances, if it has one. Its orders are tried again, as `eigenmart orders` would."""
    last_day = step.calendar.days[-1]
    day = max(days_due(replace(step, since=date.min), str(book.follows)), default=last_day)
    shown_on = first_shown.get((name, day))
    if max(last_day, shown_on or day) == day or not (overdue := overdue_since(step, name, day, shown_on)):
        return None
    for _, tonight in book_orders(step, name, book, [last_day]):
        if tonight["problem"] or tonight["n_orders"]:
            keys = {"portfolio": name, "strategy": book.follows, "decided_on": day, "shown_on": overdue.shown_on}
            void_reason = why_void(step, name, day, tonight["cash_before"]) if overdue.has_orders else None
            has_orders = overdue.has_orders and not void_reason
            return keys | {"has_orders": has_orders, "void_reason": void_reason, "problem": tonight["problem"]}
    return None


def book_orders(
    step: AnalysisContext, name: str, book: BookSettings, days: list[date], ignored: Collection[str] = ()
) -> Iterator[tuple[pl.DataFrame, Summary]]:
    """For those of `days` on which it has positions, and there is a risk model."""
    lines = step.query("orders/lines", portfolio=name, days=days) if days else pl.DataFrame()
    if lines.is_empty():
        return
    days, custom = lines["day"].unique().sort().to_list(), step.settings.portfolios.custom.get(str(book.follows))
    panel = step.panel(days[0].replace(day=1))
    splits = Splits.of(step, lines["underlying"], min(lines["changed_on"].unique()))
    blank = dict.fromkeys(column.name for column in catalog.tables()["order_summaries"].columns)
    try:
        aims = load_aims(step, custom, panel, days) if custom else built_in_aims(step, str(book.follows), panel, days)
        fault = None
    except UserError as error:
        aims, fault = {}, f"{book.follows} is left out: {error}"
    for market in market_days(step, panel, days, custom, bool(book.limits.sector)):
        own, rows = lines.filter(day=market.day), pl.DataFrame()
        summary = blank | {
            "portfolio": name,
            "date": market.day,
            "strategy": book.follows,
            "snapshot_date": own["changed_on"][0],
        }
        try:
            if fault:
                raise UserError(fault)
            rows = _orders(step, book, market, aims[market.day], own, splits, summary, ignored)
        except UserError as error:
            summary |= {"n_orders": 0, "problem": str(error)}
        yield rows, summary


def _orders(
    step: AnalysisContext,
    book: BookSettings,
    market: MarketDay,
    aim: Aim,
    lines: pl.DataFrame,
    splits: Splits,
    summary: Summary,
    ignored: Collection[str],
) -> pl.DataFrame:
    """Fills in `summary` as far as it gets."""
    symbols, custom = market.panel.symbols, step.settings.portfolios.custom.get(str(book.follows))
    is_long = aim.target is None or bool((aim.target >= 0).all())
    strategy = custom or CustomStrategy(objective="track", target=book.follows, long_only=is_long)
    calibrations = stored_calibrations(step, market.day, market.day)
    calibration = calibrations.get((str(book.follows), market.day.replace(day=1)), Calibration())
    mandate = replace(Mandate.of(step, strategy.without(ignored)), calibration=calibration)
    limits = book.limits.model_copy(
        update={name.partition(".")[2]: None for name in ignored if name.startswith("limits.")}
    )
    require_known_positions(step, summary["portfolio"], market.day, lines, splits)
    if lacking := mandate.lacks(market, aim):
        raise UserError(f"{book.follows} needs {lacking}")
    quotes = step.query("orders/closes", day=market.day)
    closes = by_symbol(symbols, quotes, "converted", np.nan)
    lots = np.array([_lot(book, symbol) for symbol in symbols])
    account = account_of(lines, market, closes, lots, splits)
    weights = step.read("book_weights", since=market.day, until=market.day, portfolio=summary["portfolio"])
    benchmark, confidence = by_symbol(symbols, weights, "benchmark_weight", 0), step.settings.risk.confidence
    ticket = Ticket(market, mandate, aim, not custom, account, closes, lots, limits, benchmark, confidence)
    summary |= {"cash_before": account.cash, "left_alone": "; ".join(account.left_alone) or None}
    stale = step.read("stale_positions", since=market.day, until=market.day, portfolio=summary["portfolio"])["symbol"]
    remarks = [f"There is no recent close of {some(stale.to_list(), 3)}, so the last one stands in"] * (len(stale) > 0)
    summary["remarks"] = " ".join(f"{remark}." for remark in [*account.remarks, *remarks]) or None
    summary |= ticket.risk_before(_calibration_of(step, summary["portfolio"], market.day))
    rows, totals = ticket.orders()
    summary |= totals
    rows = step.read("symbols", ["symbol", "currency"]).hstack(rows).filter(pl.col("shares") != 0)
    rows = rows.join(quotes.select("symbol", "price"), on="symbol", maintain_order="left")
    return with_keys(rows, portfolio=summary["portfolio"], date=market.day)


def _calibration_of(step: AnalysisContext, book: str, day: date) -> Multiples:
    columns = ["calibration_multiple", "active_calibration_multiple"]
    rows = step.read("risk_forecasts", columns, since=day, until=day, portfolio=book)
    return Multiples(*rows.to_numpy()[0]) if len(rows) else NO_MULTIPLES


def _lot(book: BookSettings, symbol: str) -> float:
    """Its own entry counts first, and then the longest pattern that it fits."""
    patterns = sorted(book.lot, key=lambda pattern: (pattern != symbol, -len(pattern)))
    return next((book.lot[pattern] for pattern in patterns if pattern == symbol or fnmatchcase(symbol, pattern)), 1)


ORDERS = Step(
    name="orders",
    work=write_orders,
    settings=(
        *COST_SETTINGS,
        "features.windows",
        "followers",
        "portfolios.custom",
        "portfolios.rebalance",
        "portfolios.start",
        "risk.confidence",
        "strategies",
    ),
    reads=(
        *MARKET_READS,
        *AIM_READS,
        *SPLIT_READS,
        "book_checks",
        "book_positions",
        "book_snapshots",
        "book_weights",
        "books",
        "risk_forecasts",
        "stale_positions",
        "strategy_calibrations",
        "symbols",
        "universes.currency",
    ),
    writes=("orders", "order_summaries", "overdue_rebalances"),
    lookback=lambda _: max(IMPACT_DAYS, TIMING_DAYS),
    is_wanted=lambda settings: bool(settings.followers),
)
