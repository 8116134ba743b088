"""What is known of a book tonight. The first screen and the book's own both show it."""

from dataclasses import dataclass

import polars as pl

from eigenmart.report.blocks import Row, Tone, anchor
from eigenmart.report.queries import ReportQueries

_NEAR_LIMIT = 0.9


@dataclass(frozen=True)
class BookFacts:
    queries: ReportQueries  # given its universe, day and name
    figures: Row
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
    def error(self) -> str | None:
        return self.account["error"] if self.account else None

    def anchor(self, *part: str) -> str:
        return anchor(self.figures["universe"], "books", self.name, *part)


def read_books(queries: ReportQueries) -> list[BookFacts]:
    if not (books := queries.rows("books")):
        return []
    accounts = {_key(row): row for row in queries.of("books").rows("today")}
    alerts = queries.rows("breaches")
    return [
        _read_book(queries, book, accounts.get(_key(book)), [alert for alert in alerts if _key(alert) == _key(book)])
        for book in books
    ]


def _key(row: Row) -> tuple[str, str]:
    return row["universe"], row["portfolio"]


def _read_book(queries: ReportQueries, figures: Row, account: Row | None, alerts: list[Row]) -> BookFacts:
    queries = queries.given(universe=figures["universe"], portfolio=figures["portfolio"], day=figures["last_day"])
    limit_history, broken = queries.frame("limit_history"), {alert["kind"] for alert in alerts}
    bounds = limit_history.select("limit_name", "bound").unique()
    today = limit_history.filter(date=figures["last_day"]).drop("bound")
    limits = bounds.join(today, on="limit_name", how="left").sort(
        "used", "limit_name", descending=True, nulls_last=True
    )
    return BookFacts(
        queries,
        figures | {"currency": (account or figures)["currency"]},
        account,
        alerts,
        limit_history,
        [
            limit | {"name": limit["limit_name"].replace("_", " "), "tone": _tone(limit, limit["limit_name"] in broken)}
            for limit in limits.to_dicts()
        ],
        queries.rows("book_periods"),
        queries.of("books").rows("scenarios"),
        next(iter(queries.of("books").rows("orders")), None),
    )


def _tone(limit: Row, is_broken: bool) -> Tone:
    if is_broken:
        return "bad"
    return "warning" if limit["used"] is None or limit["used"] >= _NEAR_LIMIT else "plain"
