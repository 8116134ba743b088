"""What is known of a book tonight. The first screen and the book's own both show it."""

from collections import Counter
from dataclasses import dataclass

import polars as pl

from eigenmart.report.blocks import Row, Tone, anchor
from eigenmart.report.latest_limits import latest_limits
from eigenmart.report.queries import ReportQueries

_NEAR_LIMIT = 0.9


@dataclass(frozen=True)
class BookFacts:
    queries: ReportQueries  # given its universe, day and name
    label: str  # its name, with its universe's if another book has that name too
    is_late: bool  # whether its universe lacks a close
    figures: Row
    positions: list[Row]  # the riskiest first
    return_by_symbol: list[Row]
    account: Row | None  # its file and snapshot, which a run of version 0.1.0 did not keep
    alerts: list[Row]
    limit_history: pl.DataFrame
    limits: list[Row]  # the most used first
    failed_checks: list[Row]
    periods: list[Row]
    scenarios: list[Row]  # the worst first
    orders: Row | None  # its open rebalance

    @property
    def name(self) -> str:
        return str(self.figures["portfolio"])

    @property
    def universe(self) -> str:
        return str(self.figures["universe"])

    @property
    def error(self) -> str | None:
        return self.account["error"] if self.account else None

    def anchor(self, *part: str) -> str:
        return anchor(self.universe, "books", self.name, *part)


def read_books(queries: ReportQueries, late_universes: set[str]) -> list[BookFacts]:
    if not (books := queries.rows("books")):
        return []
    accounts = {_key(row): row for row in queries.of("books").rows("today")}
    alerts, uses = queries.rows("breaches"), Counter(book["portfolio"] for book in books)
    limits = latest_limits(queries.connection)
    rebalances = {_key(row): row for row in queries.of("books").rows("orders")}
    facts = []
    for figures in books:
        universe, name = key = _key(figures)
        own = queries.given(universe=universe, portfolio=name, day=figures["last_day"])
        facts.append(
            BookFacts(
                queries=own,
                label=name if uses[name] == 1 else f"{name} ({universe})",
                is_late=universe in late_universes,
                figures=figures | {"currency": accounts.get(key, figures)["currency"]},
                positions=own.rows("risk_by_symbol"),
                return_by_symbol=own.rows("return_by_symbol"),
                account=accounts.get(key),
                alerts=[alert for alert in alerts if _key(alert) == key],
                limit_history=own.frame("limit_history"),
                limits=[limit | {"tone": _tone(limit)} for limit in limits if _key(limit) == key],
                failed_checks=own.of("books").rows("failed_checks"),
                periods=own.rows("book_periods"),
                scenarios=own.of("books").rows("scenarios"),
                orders=rebalances.get(key),
            )
        )
    return facts


def _key(row: Row) -> tuple[str, str]:
    return row["universe"], row["portfolio"]


def _tone(limit: Row) -> Tone:
    if limit["state"] == "broken":
        return "bad"
    return "warning" if limit["state"] == "not checked" or (limit["used"] or 0) >= _NEAR_LIMIT else "plain"
