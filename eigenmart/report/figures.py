"""Colours and shapes that the charts share, as plain plotly.js specifications.

The scripts in `templates` add the common style, and read the keys that are ours: `hundredths` in a heat map, `days` in
a line, `is_history` and `is_growth`, and `places`, `per_cell` and `leaves`, which say where a figure has each symbol.
"""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.report.blocks import Figure

# Okabe and Ito's colours and Paul Tol's, which colour-blind readers can tell apart.
BLUE, RED, INK, GREY, PALE = "#0072b2", "#d55e00", "#1c2733", "#8a96a3", "#d5dce3"
SERIES = [BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", RED]
_CLUSTERS = [*SERIES, "#332288", "#999933", "#882255", "#44aa99", "#6b4c2a", "#aa4499"]
_DIVERGING = [[0, "#8c3a04"], [0.25, "#eda35c"], [0.5, "#f8f8f6"], [0.75, "#62a3cf"], [1, "#08396b"]]
_MOST_TILES = 64


def cluster_colour(cluster_id: int) -> str:
    return _CLUSTERS[(cluster_id - 1) % len(_CLUSTERS)]


def figure(traces: list[dict[str, Any]], height: int, **layout: Any) -> Figure:
    return {"data": traces, "layout": {"height": height, **layout}}


def axis(title: str, **options: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **options}


def name_axis(names: Sequence[str], **options: Any) -> dict[str, Any]:
    """Names stay categories even if they look like numbers or dates."""
    return {"type": "category", "categoryarray": list(names), "showgrid": False, "ticks": "", **options}


def symbol_axis(symbols: Sequence[str], **options: Any) -> dict[str, Any]:
    return name_axis(symbols, tickfont={"size": 12 if len(symbols) <= 20 else 10}, **options)


def history(traces: list[dict[str, Any]], height: int, **layout: Any) -> Figure:
    """A figure of `line`s, in which the reader can choose a period."""
    return figure(traces, height, showlegend=len(traces) > 1, **layout) | {"is_history": True}


def line(
    name: str, dates: pl.Series, values: pl.Series, colour: str, width: float, dash: str = "solid", **options: Any
) -> dict[str, Any]:
    """Each date travels as the days since the one before, or since 1970, which is a sixth of its size as text."""
    days = dates.cast(pl.Int32)
    return {
        "name": name,
        "days": (days - days.shift(fill_value=0)).to_list(),
        "y": values.cast(pl.Float64).round_sig_figs(5).round(6).to_list(),
        "mode": "lines",
        "line": {"color": colour, "width": width, "dash": dash},
        **options,
    }


def heat_map(values: Floats, rows: list[str], columns: list[str], title: str) -> dict[str, Any]:
    """A trace for values around -1 to 1. They travel as hundredths, which is half their size as JSON."""
    packed = np.round(values * 100).clip(-32767, 32767).astype("<i2").tobytes()
    return {
        "type": "heatmap",
        "hundredths": base64.b64encode(packed).decode(),
        "x": columns,
        "y": rows,
        "zmin": -1,
        "zmax": 1,
        "colorscale": _DIVERGING,
        "colorbar": {"title": {"text": title}},
        "hovertemplate": f"%{{x}}<br>%{{y}}<br>{title}: %{{z:.2f}}<extra></extra>",
        **({"xgap": 1, "ygap": 1} if len(columns) <= _MOST_TILES else {}),
        **({"texttemplate": "%{z:.2f}"} if len(columns) <= 12 else {}),
    }
