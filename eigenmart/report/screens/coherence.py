"""Excess coherence: through history, sector by sector, and its alerts."""

from datetime import date, timedelta
from typing import Any

import polars as pl

from eigenmart.report.blocks import Block, Chart, Column, Figure, Heading, Row, TableBlock
from eigenmart.report.figures import BLUE, GREY, INK, RED, axis, history, line
from eigenmart.report.formatting import joined, number
from eigenmart.report.queries import ReportQueries
from eigenmart.words import count

_MARKS = {
    ("jump", "rise"): ("triangle-up", RED),
    ("shift", "rise"): ("triangle-up", INK),
    ("shift", "fall"): ("triangle-down", INK),
}


def coherence_blocks(queries: ReportQueries, baskets: list[Row], alerts: list[Row]) -> list[Block]:
    readings = queries.frame("coherence_history")
    if readings.is_empty():
        return []
    lede = "How tightly the members move together beyond noise, from 0 if independent to 1 if identical."
    for today in baskets:
        if today["basket"] == "all" and today["percentile"] is not None:
            lede += (
                f" Over the last {today['window_days']} days it is {number(today['excess_coherence'])}, "
                f"higher than on {today['percentile']:.0%} of past days."
            )
    marked = [alert for alert in alerts if alert["basket"] == "all"]
    caption = "A triangle marks the day on which an alert started, and shading how long it was on." if marked else ""
    return [
        Heading("Coherence", lede),
        Chart("Through history", "coherence, coherence_alerts", {"": _history(readings, marked)}, caption),
        *([_basket_table(baskets)] if len(baskets) > 1 else []),
        _alert_table(alerts),
    ]


def describe_alert(alert: Row) -> str:
    return f"{alert['kind']} alert on a {alert['direction']} since {alert['started_on']}"


def _history(readings: pl.DataFrame, alerts: list[Row]) -> Figure:
    shortest, *longer = readings.partition_by("window_days")
    traces = [
        line(count(part["window_days"][0], "day"), part["date"], part["excess_coherence"], *style)
        for part, style in [*((part, (GREY, 1.1)) for part in longer), (shortest, (BLUE, 1.7))]
    ]
    # The line itself tells of an alert, since a marker's label would also show under the days around it.
    notes: dict[date, str] = {}
    for alert in alerts:
        for n in range((alert["last_day"] - alert["started_on"]).days + 1):
            day = alert["started_on"] + timedelta(days=n)
            notes[day] = joined(notes.get(day), f"\n{describe_alert(alert)}", separator="")
    text = [notes.get(day, "") for day in shortest["date"]]
    traces[-1] |= {"legendrank": 1, "text": text, "hovertemplate": "%{y}%{text}"}
    for (kind, direction), (symbol, colour) in _MARKS.items():
        starts = [alert["started_on"] for alert in alerts if (alert["kind"], alert["direction"]) == (kind, direction)]
        if starts:
            days = shortest.filter(pl.col("date").is_in(starts))
            marker = {"symbol": symbol, "color": colour, "size": 10, "line": {"color": "white", "width": 1}}
            name = f"{kind.capitalize()} alert ({direction})"
            traces.append(
                line(
                    name,
                    days["date"],
                    days["excess_coherence"],
                    colour,
                    0,
                    mode="markers",
                    marker=marker,
                    hoverinfo="skip",
                )
            )
    scale = axis("Excess coherence", rangemode="tozero", hoverformat=".2f")
    return history(traces, 340, yaxis=scale, shapes=[_shade(alert) for alert in alerts])


def _shade(alert: Row) -> dict[str, Any]:
    return {
        "type": "rect",
        "x0": str(alert["started_on"]),
        "x1": str(alert["last_day"] + timedelta(days=1)),
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "fillcolor": _MARKS[alert["kind"], alert["direction"]][1],
        "opacity": 0.09,
        "line": {"width": 0},
        "layer": "below",
    }


def _basket_table(baskets: list[Row]) -> TableBlock:
    columns = [
        Column("name", "Basket", note=Column("size", "Size")),
        Column("excess_coherence", "Today", ".2f", has_bar=True),
        Column("median", "Median", ".2f"),
        Column("percentile", "Percentile", ".0%"),
    ]
    rows = [basket | {"size": count(basket["n_symbols"], "symbol")} for basket in baskets]
    caption = f"Today over {baskets[0]['window_days']} days, against each one's own history."
    return TableBlock("Sectors and baskets", "coherence", rows, columns, caption, is_half=True, n_shown=12)


def _alert_table(alerts: list[Row]) -> TableBlock:
    rows = [
        alert | {"until": "still on", "tone": "warning"} if alert["is_active"] else alert | {"until": alert["last_day"]}
        for alert in alerts
    ]
    columns = [
        Column("name", "Basket"),
        Column("direction", "Direction", note=Column("kind", "Kind")),
        Column("started_on", "Started"),
        Column("until", "Until", tone="tone"),
    ]
    caption = "A jump is a sharp rise in five days. A shift is three weeks far from the year's mean."
    return TableBlock("Alerts", "coherence_alerts", rows, columns, caption, is_half=True)
