"""A book against its limits, tonight and through its history."""

from collections.abc import Iterator

import polars as pl

from eigenmart.report.blocks import Block, Chart, Column, Heading, Row, TableBlock
from eigenmart.report.figures import BLUE, GREY, RED, history, line
from eigenmart.report.screens.book_facts import BookFacts

_TITLES = {"position": "Largest position", "sector": "Largest sector"}
_HEIGHT = 200


def limit_blocks(book: BookFacts) -> Iterator[Block]:
    record = book.queries.frame("book_history")
    charts = [_limit_chart(limit, book.limit_history.filter(limit_name=limit["limit_name"])) for limit in book.limits]
    if all(limit["limit_name"] != "volatility" for limit in book.limits):
        charts.append(_volatility_chart(record.drop_nulls("volatility")))
    charts.append(_outcome_chart(record.drop_nulls("total_return")))
    if drawn := [chart for chart in charts if chart]:
        lede = (
            "Today's limits are the dashed lines, applied to every day of its record."
            if book.limits
            else "It has no limits."
        )
    else:
        lede = "Its history is charted from its second night on."
    if drawn or book.limits:
        yield Heading("Limits and history", lede)
        yield _limit_table(book)
        yield from drawn


def _spec(limit: Row) -> str:
    return ".2f" if limit["limit_name"] == "beta" else ".2%"


def _limit_table(book: BookFacts) -> TableBlock:
    states = {alert["kind"]: f"broken since {alert['started_on']}" for alert in reversed(book.alerts)}
    rows = [
        limit
        | {
            "name": limit["name"].capitalize(),
            # A share of the limit would look like room to spare.
            "used": None if limit["state"] == "not checked" else limit["used"],
            "state": states.get(limit["limit_name"], limit["state"]),
            "subject": limit["subject"] if limit["limit_name"] in _TITLES and limit["subject"] != "all" else None,
        }
        for limit in book.limits
    ]
    columns = [
        Column("name", "Limit", note=Column("subject", "Largest")),
        Column("value", "Now", _spec),
        Column("bound", "Allowed", _spec),
        Column("used", "Used", ".0%", tone="tone"),
        Column("state", "State"),
    ]
    return TableBlock("Limits", "limit_usage, limit_breaches", rows, columns, anchor=book.anchor("limits"))


def _limit_chart(limit: Row, days: pl.DataFrame) -> Chart | None:
    if len(days) < 2:
        return None
    name, spec = limit["limit_name"], _spec(limit)
    title = _TITLES.get(name, limit["name"].capitalize())
    values = days["value"].abs() if name in _TITLES else days["value"]
    traces = [line(title, days["date"], values, BLUE, 1.5)]
    bounds = [limit["bound"], -limit["bound"]] if (values < 0).any() else [limit["bound"]]
    rule = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "line": {"color": RED, "width": 1.5, "dash": "dash"}}
    shapes = [rule | {"y0": bound, "y1": bound} for bound in bounds]
    scale = {"tickformat": spec.replace(".2", ".2~"), "hoverformat": spec, "rangemode": "tozero"}
    return Chart(title, "limit_usage", {"": history(traces, _HEIGHT, yaxis=scale, shapes=shapes)}, is_half=True)


def _volatility_chart(days: pl.DataFrame) -> Chart | None:
    if len(days) < 2:
        return None
    traces = [line("Volatility", days["date"], days["volatility"], BLUE, 1.5)]
    scale = {"tickformat": ".2~%", "hoverformat": ".2%", "rangemode": "tozero"}
    return Chart("Volatility", "risk_forecasts", {"": history(traces, _HEIGHT, yaxis=scale)}, is_half=True)


def _outcome_chart(days: pl.DataFrame) -> Chart | None:
    if len(days) < 2:
        return None
    traces = [
        line("Day's return", days["date"], days["total_return"].round(4), GREY, 0, mode="markers", marker={"size": 3}),
        line("Value at risk", days["date"], -days["value_at_risk"].round(4), RED, 1.2),
    ]
    drawn = history(traces, _HEIGHT, yaxis={"tickformat": ".2~%", "hoverformat": ".2%", "zeroline": True})
    return Chart("Returns against the value at risk", "book_returns, risk_forecasts", {"": drawn}, is_half=True)
