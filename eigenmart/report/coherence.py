"""Excess coherence: through history, today, and sector by sector."""

from datetime import timedelta

import polars as pl

from eigenmart.report.blocks import Block, Chart, Figure, Row, Section, Stat
from eigenmart.report.figures import BLUE, GREY, INK, PALE, RED, axis, date_axis, figure, line, name_axis
from eigenmart.report.formatting import number
from eigenmart.report.queries import ReportQueries
from eigenmart.words import count

_AXIS = "Excess coherence (0 independent, 1 identical)"
_ALERTS = {
    ("jump", "rise"): ("Jump alert (rise)", "triangle-up", RED),
    ("shift", "rise"): ("Shift alert (rise)", "triangle-up", INK),
    ("shift", "fall"): ("Shift alert (fall)", "triangle-down", INK),
}


def coherence_section(queries: ReportQueries) -> Section:
    history, baskets = queries.frame("coherence_history"), queries.frame("coherence_baskets")
    if history.is_empty():
        return Section("Coherence", [])
    alerts = queries.rows("alerts")
    caption = (
        "A jump is a sharp rise in five days, and a shift is three weeks far above or below the year's mean. "
        "Shading shows how long each alert was on."
    )
    marked = [alert for alert in alerts if alert["basket"] == "all"]
    views = {"": _history(history, marked)}
    blocks: list[Block] = [Chart("Through history", "coherence, coherence_alerts", views, caption if marked else "")]
    if len(baskets) > 1:
        caption = f"Today over {baskets['window_days'][0]} days, against each one's own history."
        blocks.append(Chart("Sectors and baskets", "coherence", {"": _baskets(baskets, alerts)}, caption))
    lede, headlines = "How tightly the members move together, beyond what noise would give.", []
    for today in baskets.filter(basket="all").to_dicts():
        value = number(today["excess_coherence"])
        rank = "the first reading"
        if today["percentile"] is not None:
            rank = f"higher than on {today['percentile']:.0%} of past days"
        lede += f" Over the last {today['window_days']} days it is {value}, {rank}."
        active = _active_alerts(alerts, "all")
        detail = f"{active}; {rank}" if active else rank
        headlines.append(Stat("Excess coherence", value, detail, "warning" if active else "plain"))
    return Section("Coherence", blocks, lede, headlines)


def _active_alerts(alerts: list[Row], basket: str) -> str:
    """Such as "alert on a rise", or nothing."""
    directions = sorted({alert["direction"] for alert in alerts if alert["is_active"] and alert["basket"] == basket})
    return f"alert on a {' and a '.join(directions)}" if directions else ""


def _history(history: pl.DataFrame, alerts: list[Row]) -> Figure:
    shortest, *longer = history.partition_by("window_days")
    traces = [
        line(count(part["window_days"][0], "day"), part["date"], part["excess_coherence"], *style)
        for part, style in [*((part, (GREY, 1.1)) for part in longer), (shortest, (BLUE, 1.7))]
    ]
    traces[-1] |= {"legendrank": 1, "mode": "lines" if len(shortest) > 20 else "lines+markers"}
    level = dict(zip(shortest["date"], shortest["excess_coherence"], strict=True))
    for kind, (name, symbol, colour) in _ALERTS.items():
        if spells := [alert for alert in alerts if (alert["kind"], alert["direction"]) == kind]:
            traces.append(
                {
                    "name": name,
                    "x": [str(spell["started_on"]) for spell in spells],
                    "y": [level[spell["started_on"]] for spell in spells],
                    "text": [f"peak {number(s['peak_score'], '+.1f')} s.d., on until {s['last_day']}" for s in spells],
                    "mode": "markers",
                    "marker": {"symbol": symbol, "color": colour, "size": 10, "line": {"color": "white", "width": 1}},
                    "hovertemplate": "%{text}",
                }
            )
    shading = [
        {
            "type": "rect",
            "x0": str(alert["started_on"]),
            "x1": str(alert["last_day"] + timedelta(days=1)),
            "yref": "paper",
            "y0": 0,
            "y1": 1,
            "fillcolor": _ALERTS[alert["kind"], alert["direction"]][2],
            "opacity": 0.09,
            "line": {"width": 0},
            "layer": "below",
        }
        for alert in alerts
    ]
    first, last = shortest["date"][0], shortest["date"][-1]
    margin = (last - first) / 100 + timedelta(days=1)
    return figure(
        traces,
        340,
        xaxis=date_axis(range=[str(first - margin), str(last + margin)]),
        yaxis=axis(_AXIS.replace(" (", "\n("), rangemode="tozero", hoverformat=".2f"),
        shapes=shading,
        showlegend=True,
        hovermode="x unified",
    )


def _baskets(baskets: pl.DataFrame, alerts: list[Row]) -> Figure:
    rows = baskets.to_dicts()
    active = [_active_alerts(alerts, row["basket"]) for row in rows]
    names = [f"{'All members' if row['basket'] == 'all' else row['basket']} ({row['n_symbols']:,})" for row in rows]
    usual = {
        "name": "Middle 80% of past days",
        "type": "bar",
        "orientation": "h",
        "y": names,
        "base": baskets["low"].to_list(),
        "x": (baskets["high"] - baskets["low"]).to_list(),
        "width": 0.4,
        "marker": {"color": PALE},
        "hovertemplate": "%{base:.2f} to %{x:.2f}<extra></extra>",
    }
    median = {
        "name": "Median",
        "y": names,
        "x": baskets["median"].to_list(),
        "mode": "markers",
        "marker": {"symbol": "line-ns", "size": 11, "line": {"color": GREY, "width": 2}},
        "hovertemplate": "Median %{x:.2f}<extra></extra>",
    }
    today = {
        "name": "Today",
        "y": names,
        "x": baskets["excess_coherence"].to_list(),
        "text": active,
        "textposition": "middle right",
        "textfont": {"color": RED},
        "customdata": [number(row["percentile"], ".0%") for row in rows],
        "mode": "markers+text",
        "marker": {"color": [RED if text else BLUE for text in active], "size": 11},
        "hovertemplate": "%{y}<br>%{x:.2f}, higher than on %{customdata} of past days<extra></extra>",
    }
    return figure(
        [usual, median, today],
        100 + 24 * len(rows),
        xaxis=axis(_AXIS),
        yaxis=name_axis(names, autorange="reversed"),
        showlegend=True,
    )
