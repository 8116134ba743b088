"""A study's dendrogram, its clusters, and the correlations in the dendrogram's order."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from statistics import median
from typing import Any

import polars as pl

from eigenmart.report.blocks import Block, Chart, Column, Figure, Row, TableBlock
from eigenmart.report.figures import PALE, axis, cluster_colour, figure
from eigenmart.report.queries import ReportQueries
from eigenmart.report.screens.correlations import correlation_chart
from eigenmart.words import some

# Tracked clusters are not exactly the branches of today's tree, so a few strays do not take a branch's colour away.
_DOMINANT_SHARE = 0.8


def cluster_blocks(queries: ReportQueries, study: Row, leaves: pl.DataFrame, loadings: pl.DataFrame) -> list[Block]:
    if leaves.is_empty():
        return []
    large = "the clusters' most central members" if study["study"] == "returns" else "the indicators to keep"
    caption = f"The lower two branches join, the more alike they are. Large dots are {large}."
    tree = _dendrogram(leaves, queries.frame("merges"))
    blocks: list[Block] = [Chart("Dendrogram", "cluster_merges, clusters", {"": tree}, caption)]
    if study["study"] == "returns":
        blocks.append(_cluster_table(leaves))
    return [*blocks, *correlation_chart(queries, study, leaves["variable"].to_list(), loadings)]


def _dendrogram(leaves: pl.DataFrame, merges: pl.DataFrame) -> Figure:
    rows = leaves.to_dicts()
    distance_axis, scale = _distance_scale(merges["height"].to_list())
    tops = {row["leaf_node"]: (float(place), 0.0) for place, row in enumerate(rows)}
    members = {row["leaf_node"]: Counter([row["cluster_id"]]) for row in rows}
    branches: dict[str, list[tuple[float | None, float | None]]] = defaultdict(list)

    def colour_of(node: int) -> str:
        [(cluster, size)] = members[node].most_common(1)
        return cluster_colour(cluster) if size >= _DOMINANT_SHARE * members[node].total() else PALE

    for node, left, right, height in merges.iter_rows():
        middle = (tops[left][0] + tops[right][0]) / 2
        tops[node], members[node] = (round(middle, 2), round(scale(height), 5)), members[left] + members[right]
        for child in (left, right):
            branches[colour_of(child)] += [tops[child], (tops[child][0], tops[node][1]), tops[node], (None, None)]

    is_dense = len(rows) > 150
    traces = [
        {
            "x": [x for x, _ in points],
            "y": [y for _, y in points],
            "mode": "lines",
            "line": {"color": "#b4bec8" if colour == PALE else colour, "width": 0.8 if is_dense else 1.6},
            "hoverinfo": "skip",
        }
        for colour, points in branches.items()
    ]
    dots = {
        "x": list(range(len(rows))),
        "y": [0] * len(rows),
        "text": [_describe(row) for row in rows],
        "mode": "markers",
        "marker": {
            "color": [cluster_colour(row["cluster_id"]) for row in rows],
            "size": [12 if row["is_representative"] else 4 if is_dense else 6 for row in rows],
            "opacity": 1,
            "line": {"width": 0},
        },
        "cliponaxis": False,
        "hovertemplate": "%{text}<extra></extra>",
    }
    names = leaves["variable"].to_list()
    central = [place for place, row in enumerate(rows) if row["is_representative"]]
    return figure(
        [*traces, dots],
        380,
        xaxis={"range": [-1, len(rows)], "showgrid": False, "tickfont": {"size": 12 if len(rows) <= 20 else 10}},
        yaxis=distance_axis | {"fixedrange": True},
        hovermode="x",
    ) | {"places": names, "leaves": {"names": names, "central": central}}


def _distance_scale(heights: list[float]) -> tuple[dict[str, Any], Callable[[float], float]]:
    """The axis, and a height's place on it. Tight clusters would lie flat on a linear one."""
    if not heights or median(heights) >= 0.1 * max(heights):
        return axis("Distance (0 identical)"), float
    ticks = [0, 0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 5]
    labels = {"tickvals": [math.sqrt(tick) for tick in ticks], "ticktext": [str(tick) for tick in ticks]}
    return axis("Distance (0 identical), square-root scale", **labels), lambda height: math.sqrt(max(height, 0))


def _describe(leaf: Row) -> str:
    cluster = f"Cluster {leaf['cluster_id']}{', its representative' if leaf['is_representative'] else ''}"
    return "\n".join(filter(None, [leaf["variable"], leaf["name"], leaf["sector"], cluster]))


def _cluster_table(leaves: pl.DataFrame) -> TableBlock:
    nearest_first = leaves.sort("cluster_id", ~pl.col("is_representative"), "distance_to_representative", "variable")
    rows = [
        {
            "cluster": cluster["cluster_id"][0],
            "colour": cluster_colour(cluster["cluster_id"][0]),
            "size": len(cluster),
            "members": some(cluster["variable"].to_list(), 8),
            "all_members": ", ".join(cluster["variable"]),
            "sectors": _main_sectors(cluster["sector"]) or None,
        }
        for cluster in nearest_first.partition_by("cluster_id")
    ]
    columns = [
        Column("cluster", "Cluster", swatch="colour"),
        Column("size", "Size", ",.0f"),
        Column("members", "Members, most central first", note=Column("sectors", "Main sectors")),
    ]
    return TableBlock("Members", "clusters, symbols", rows, columns, only_saved=[Column("all_members", "All members")])


def _main_sectors(sectors: pl.Series) -> str:
    counts = Counter(sectors.drop_nulls()).most_common(2)
    return ", ".join(f"{sector} {size / len(sectors):.0%}" for sector, size in counts)
