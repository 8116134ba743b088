"""The user's books in words, for the summary and the page alike."""

from collections.abc import Iterator

from duckdb import DuckDBPyConnection

from eigenmart.report.blocks import Row
from eigenmart.report.breaches import alert_line
from eigenmart.report.queries import ReportQueries
from eigenmart.words import count, some

_OLD_AFTER = 5  # trading days
_MOST_ALERTS = 10
_MOST_SCENARIOS = 3
_SOURCES = {"nav": "from `nav`", "file": "as stated", "weights": "by its weights", "lines": "by its lines"}


def book_lines(connection: DuckDBPyConnection) -> Iterator[str]:
    """Breaches first, and then each book."""
    queries = ReportQueries(connection, "books")
    alerts = queries.rows("open_alerts")
    yield from (f"BREACH in {alert_line(alert)}" for alert in alerts[:_MOST_ALERTS])
    if len(alerts) > _MOST_ALERTS:
        yield f"and {len(alerts) - _MOST_ALERTS:,} more in book_alerts"
    for book in queries.rows("today"):
        yield f"Book {book['portfolio']} in {book['universe']}, {book['last_day']}: {_headline(book)}"
        yield from (f"  {line}" for line in _detail_lines(queries, book))
        yield ""


def _headline(book: Row) -> str:
    if not book["snapshot_on"]:
        return "no positions yet"
    parts = [] if book["total_return"] is None else [f"returned {book['total_return']:+z.2%}"]
    if book["volatility"] is None:
        parts.append("no risk forecast")
    else:
        money = f" ({_money(book, book['value_at_risk_amount'])})" if book["value_at_risk_amount"] else ""
        parts += [f"volatility {book['volatility']:.1%}", f"value at risk {book['value_at_risk']:.2%}{money}"]
    if book["tracking_error"] is not None:
        parts.append(f"tracking error {book['tracking_error']:.1%} to {book['benchmark']}")
    remarks = ["all as fractions of its GROSS value"] if book["is_of_gross"] else []
    if book["n_uncovered"]:
        left_out = count(book["n_uncovered"], "position")
        remarks.append(f"the risk leaves out {left_out}, {book['uncovered_weight']:.1%} of the account")
    return "; ".join([", ".join(parts), *remarks])


def _detail_lines(queries: ReportQueries, book: Row) -> Iterator[str]:
    if book["error"]:
        yield f"NOT UPDATED. {book['error']}"
    if not book["snapshot_on"]:
        return
    queries = queries.given(universe=book["universe"], portfolio=book["portfolio"])
    yield reconciliation(book, queries.rows("lines_apart", day=book["snapshot_on"]))
    if book["is_of_gross"]:
        yield "its net value is unknown, so cash and leverage are ignored: set `nav`, or list its cash"
    if why := why_old(book):
        yield f"OLD: {why}"
    limits = {row["limit_name"].replace("_", " "): row["used"] for row in queries.rows("limits", day=book["last_day"])}
    if used := [f"{name} {share:.0%}" for name, share in limits.items() if share is not None]:
        yield f"limits used: {', '.join(used)}"
    if unknown := [name for name, share in limits.items() if share is None]:
        yield f"limits NOT CHECKED, with nothing to measure them by: {', '.join(unknown)}"
    yield from map(_orders_due, queries.rows("orders", day=book["last_day"]))
    losses = [row for row in queries.rows("scenarios", day=book["last_day"]) if row["total_return"] < 0]
    if worst := losses[:_MOST_SCENARIOS]:
        yield "worst scenarios: " + ", ".join(f"{row['scenario']} {row['total_return']:+z.1%}" for row in worst)


def _orders_due(orders: Row) -> str:
    if orders["problem"]:
        return f"NO ORDERS to {orders['strategy']}: {orders['problem']}"
    amounts = f"buy {orders['bought']:,.0f}, sell {orders['sold']:,.0f}, cost {orders['cost']:,.0f}"
    risk = "" if orders["volatility_after"] is None else f", for a volatility of {orders['volatility_after']:.1%}"
    alone = f"; left alone: {some(orders['left_alone'].split('; '), 3)}" if orders["left_alone"] else ""
    n_orders = count(orders["n_orders"], "order")
    return f"ORDERS to {orders['strategy']}: {n_orders}, {amounts}{risk}{alone}; see eigenmart orders"


def why_old(book: Row) -> str | None:
    if not book["snapshot_on"] or book["age"] <= _OLD_AFTER:
        return None
    age = count(book["age"], "trading day")
    if book["is_dated"]:
        return f"its snapshot is of {book['changed_on']}, {age} ago, and has drifted with prices since"
    return f"its file has not changed since {book['changed_on']}, {age} ago"


def reconciliation(book: Row, apart: list[Row]) -> str:
    size = book["snapshot_size"]

    def amount(weight: float) -> str:
        return f"{weight * size:z,.0f}" if size else f"{weight:z.1%}"

    def named(line: Row) -> str:
        if line["notional"] is not None:
            return f"{line['symbol']}, notional {line['notional']:z,.0f}"
        return f"{line['symbol']} " + ("of unknown size" if line["weight"] is None else f"{line['weight']:z.1%}")

    if book["is_of_gross"]:
        whole = f"gross value {_money(book, size or 0)}"
    else:
        whole = f"net value {_money(book, size)} {_SOURCES[book['account_value_source']]}" if size else "as weights"
    parts = [f"long {amount(book['long_weight'])}", f"short {amount(book['short_weight'])}"]
    if (cash := book["cash_weight"]) is not None:
        # A name shows what was taken for cash, and a sum that the file's own cash does not explain.
        remarks = [line["symbol"] for line in apart if line["kind"] == "cash" and line["symbol"].lower() != "cash"]
        if (listed := book["listed_cash_weight"]) is not None and abs(listed - cash) > 0.005:
            remarks = [f"the file lists {amount(listed)}{' as ' * bool(remarks)}{some(remarks, 2)}"]
        parts.append(f"cash {amount(cash)}" + f" ({some(remarks, 2)})" * bool(remarks))
    left_out = [named(line) for line in apart if line["kind"] != "cash"]
    parts.append(
        f"not modelled {amount(book['not_modelled_weight'])}" + f" ({some(left_out, 5, '; ')})" * bool(left_out)
    )
    day = f"on {book['snapshot_on']}, " if book["snapshot_on"] != book["last_day"] else ""
    return f"{day}{whole}: {', '.join(parts)}"


def _money(book: Row, amount: float) -> str:
    return f"{amount:z,.0f} {book['currency'] or ''}".rstrip()
