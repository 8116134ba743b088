"""The user's books in words, for the summary and the page alike."""

from collections.abc import Iterator
from operator import itemgetter

from duckdb import DuckDBPyConnection

from eigenmart.report.blocks import Row
from eigenmart.report.breaches import alert_line
from eigenmart.report.latest_limits import latest_limits
from eigenmart.report.open_orders import orders_line
from eigenmart.report.queries import ReportQueries
from eigenmart.report.unknowns import estimated_deltas, failed_checks, left_out_of_return, unchecked_limits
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
    limits, rebalances = sorted(latest_limits(connection), key=itemgetter("limit_name")), queries.rows("orders")
    for book in queries.rows("today"):
        own_limits, own_rebalances = (
            [row for row in rows if (row["universe"], row["portfolio"]) == (book["universe"], book["portfolio"])]
            for rows in (limits, rebalances)
        )
        yield f"Book {book['portfolio']} in {book['universe']}, {book['last_day']}: {_headline(book)}"
        yield from (f"  {line}" for line in _detail_lines(queries, book, own_limits, own_rebalances))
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


def _detail_lines(queries: ReportQueries, book: Row, limits: list[Row], rebalances: list[Row]) -> Iterator[str]:
    if book["error"]:
        yield f"NOT UPDATED. {book['error']}"
    queries = queries.given(universe=book["universe"], portfolio=book["portfolio"], day=book["last_day"])
    if failed := queries.rows("failed_checks"):
        yield f"FAILED CHECKS: {failed_checks(failed)}; see book_checks"
    if not book["snapshot_on"]:
        yield from _limit_lines(limits)
        return
    yield reconciliation(book, queries.rows("lines_apart", day=book["snapshot_on"]))
    if book["is_of_gross"]:
        yield "its net value is unknown, so cash and leverage are ignored: set `nav`, or list its cash"
    if why := why_old(book):
        yield f"OLD: {why}"
    yield from caveats(book)
    yield from _limit_lines(limits)
    yield from map(orders_line, rebalances)
    losses = [row for row in queries.rows("scenarios") if row["total_return"] < 0]
    if worst := losses[:_MOST_SCENARIOS]:
        yield "worst scenarios: " + ", ".join(f"{row['scenario']} {row['total_return']:+z.1%}" for row in worst)


def _limit_lines(limits: list[Row]) -> Iterator[str]:
    checked = [limit for limit in limits if limit["state"] != "not checked" and limit["used"] is not None]
    if checked:
        yield "limits used: " + ", ".join(f"{limit['name']} {limit['used']:.0%}" for limit in checked)
    yield from (f"limits NOT CHECKED: {line}" for line in unchecked_limits(limits))


def caveats(book: Row) -> Iterator[str]:
    """What the book's figures leave out, and what they only estimate."""
    if left_out := left_out_of_return(book):
        yield left_out
    if book["estimated_options"]:
        yield estimated_deltas(book["estimated_options"])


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
