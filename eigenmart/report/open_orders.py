"""The open rebalances in words, and which of them a run must tell of. Rows are those of `books/orders.sql`."""

from duckdb import DuckDBPyConnection

from eigenmart.report.blocks import Row
from eigenmart.report.queries import ReportQueries
from eigenmart.words import count, some


def open_rebalances(connection: DuckDBPyConnection) -> list[Row]:
    return ReportQueries(connection, "books").rows("orders")


def is_due(rebalance: Row) -> bool:
    """Whether there is something to trade, and nothing stands in the way."""
    return not rebalance["problem"] and rebalance["n_orders"] != 0


def newly_due(rebalances: list[Row], known: list[Row]) -> list[Row]:
    """The rebalances that are due, and were not in the last release, whose open rebalances are `known`."""
    told = {_key(rebalance) for rebalance in known if is_due(rebalance)}
    return [rebalance for rebalance in rebalances if is_due(rebalance) and _key(rebalance) not in told]


def orders_line(rebalance: Row) -> str:
    """One line on what is to be traded, or on why nothing can be."""
    strategy = rebalance["strategy"]
    if rebalance["problem"]:
        when = f", whose rebalance of {rebalance['date']} is still open" if rebalance["is_overdue"] else ""
        return f"NO ORDERS to {strategy}{when}: {rebalance['problem']}"
    if not rebalance["has_orders"]:
        return f"ORDERS to {strategy} are due: {overdue_advice(rebalance)}"
    amounts = f"buy {rebalance['bought']:,.0f}, sell {rebalance['sold']:,.0f}, cost {rebalance['cost']:,.0f}"
    volatility = rebalance["volatility_after"]
    risk = "" if volatility is None else f", for a volatility of {volatility:.1%}"
    if risk and rebalance["risk_leaves_out"]:
        risk += f" that leaves out {rebalance['risk_leaves_out']}"
    alone = f"; left alone: {some(rebalance['left_alone'].split('; '), 3)}" if rebalance["left_alone"] else ""
    advice = overdue_advice(rebalance) if rebalance["is_overdue"] else "see eigenmart orders"
    return f"ORDERS to {strategy}: {count(rebalance['n_orders'], 'order')}, {amounts}{risk}{alone}; {advice}"


def order_remarks(summary: Row) -> list[str]:
    """Returns the sentences that go with a list of orders. `summary` has the columns of order_summaries."""
    remarks = [
        summary["left_alone"] and f"Left alone: {summary['left_alone']}.",
        summary["risk_leaves_out"] and f"The risk figures leave out {summary['risk_leaves_out']}.",
        summary["remarks"],
    ]
    return [remark for remark in remarks if remark]


def overdue_advice(rebalance: Row) -> str:
    """Says which day an overdue rebalance is of, and how to get orders at the last close."""
    opening, command = (
        f"the rebalance of {rebalance['date']} is still open",
        f"eigenmart orders {rebalance['portfolio']}",
    )
    if rebalance["has_orders"]:
        return f"{opening}, and these orders are at that day's closes. To price them afresh, run {command}"
    if reason := rebalance["void_reason"]:
        return f"{opening}, but its stored orders no longer apply, since {reason}. To work out new ones, run {command}"
    return f"{opening}, and that day has no orders for the book's present positions. To work them out, run {command}"


def _key(rebalance: Row) -> tuple[object, ...]:
    return rebalance["universe"], rebalance["portfolio"], rebalance["strategy"], rebalance["date"]
