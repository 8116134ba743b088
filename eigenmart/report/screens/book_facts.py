"""What is known of a book tonight. The first screen and the book's own both show it."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

import polars as pl

from eigenmart.report.blocks import Row, Tone, anchor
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
    periods: list[Row]
    scenarios: list[Row]  # the worst first
    orders: Row | None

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
    facts = []
    for figures in books:
        universe, name = key = _key(figures)
        own = queries.given(universe=universe, portfolio=name, day=figures["last_day"])
        own_alerts, limit_history = [alert for alert in alerts if _key(alert) == key], own.frame("limit_history")
        facts.append(
            BookFacts(
                queries=own,
                label=name if uses[name] == 1 else f"{name} ({universe})",
                is_late=universe in late_universes,
                figures=figures | {"currency": accounts.get(key, figures)["currency"]},
                positions=own.rows("risk_by_symbol"),
                return_by_symbol=own.rows("return_by_symbol"),
                account=accounts.get(key),
                alerts=own_alerts,
                limit_history=limit_history,
                limits=_limits_on(figures["last_day"], limit_history, {alert["kind"] for alert in own_alerts}),
                periods=own.rows("book_periods"),
                scenarios=own.of("books").rows("scenarios"),
                orders=next(iter(own.of("books").rows("orders")), None),
            )
        )
    return facts


def _key(row: Row) -> tuple[str, str]:
    return row["universe"], row["portfolio"]


def _limits_on(day: date, history: pl.DataFrame, broken: set[str]) -> list[Row]:
    """Every limit, also one that could not be measured on that day."""
    bounds = history.select("limit_name", "bound").unique()
    limits = bounds.join(history.filter(date=day).drop("bound"), on="limit_name", how="left")
    return [
        limit | {"name": limit["limit_name"].replace("_", " "), "tone": _tone(limit, limit["limit_name"] in broken)}
        for limit in limits.sort("used", "limit_name", descending=True, nulls_last=True).to_dicts()
    ]


def _tone(limit: Row, is_broken: bool) -> Tone:
    if is_broken:
        return "bad"
    return "warning" if limit["used"] is None or limit["used"] >= _NEAR_LIMIT else "plain"
