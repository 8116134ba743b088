"""A study's eigenvalues, factors and loadings."""

import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.report.blocks import Block, Chart, Column, Figure, Row, TableBlock
from eigenmart.report.figures import BLUE, GREY, RED, axis, figure, heat_map, name_axis, symbol_axis
from eigenmart.report.formatting import number

_MOST_ROWS = 24
_MOST_EIGENVALUES = 60
# Kaiser's own grades.
_KMO_GRADES = [(0.9, "excellent"), (0.8, "good"), (0.7, "middling"), (0.6, "mediocre"), (0, "inadequate")]


def adequacy(study: Row) -> str:
    """KMO and Bartlett's test in words, or why there are none."""
    sentences = []
    if (kmo := study["kmo"]) is not None:
        grade = next(word for least, word in _KMO_GRADES if kmo >= least)
        sentences.append(f"The sample is {grade} for factor analysis (KMO {kmo:.2f}).")
    if (p_value := study["bartlett_p_value"]) is not None:
        finding = "finds that the correlations are more than" if p_value < 0.05 else "cannot tell the correlations from"
        evidence = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
        sentences.append(f"Bartlett's test {finding} chance ({evidence}).")
    return " ".join([*sentences, study["note"] or ""]).strip()


def factor_blocks(
    study: Row, eigenvalues: pl.DataFrame, factors: pl.DataFrame, loadings: pl.DataFrame, variables: list[str]
) -> list[Block]:
    if eigenvalues.is_empty():
        return []
    caption = "Noise alone would reach the dashed line."
    spectrum = Chart("Eigenvalues", "eigenvalues, factor_studies", {"": _spectrum(study, eigenvalues)}, caption, True)
    if factors.is_empty():
        return [spectrum]
    rotated = {row["factor_id"]: f"#{row['factor_id']} {row['label']}" for row in factors.head(_MOST_ROWS).to_dicts()}
    raw = {component: f"Component {component}" for component in range(1, len(rotated) + 1)}
    views = {"Raw": _loadings(loadings.filter(is_rotated=False), raw, variables)}
    if study["rotation"] != "none":
        views = {"Rotated": _loadings(loadings.filter(is_rotated=True), rotated, variables)} | views
    caption = "In the dendrogram's order. Beyond 0.4 either way is significant."
    caption += f" The rotation is {study['rotation']}." if len(views) > 1 else ""
    caption += f" These are the {_MOST_ROWS} largest factors." if len(factors) > _MOST_ROWS else ""
    return [spectrum, _factor_table(factors), Chart("Loadings", "factor_loadings, component_loadings", views, caption)]


def loading_matrix(loadings: pl.DataFrame, ids: list[int], variables: list[str]) -> Floats:
    """(ids, variables), from rows of one kind of loading."""
    wide = loadings.pivot("id", index="variable", values="loading")
    ordered = pl.DataFrame({"variable": variables}).join(wide, on="variable", how="left", maintain_order="left")
    return ordered.select(map(str, ids)).to_numpy().T


def _spectrum(study: Row, eigenvalues: pl.DataFrame) -> Figure:
    n_kept = study["n_factors"] or 0
    shown = eigenvalues.head(min(max(20, 2 * n_kept), _MOST_EIGENVALUES))
    traces = [
        {
            "name": name,
            "x": part["component"].to_list(),
            "y": part["eigenvalue"].to_list(),
            "customdata": part.select("variance_share", "cumulative_share").rows(),
            "mode": "markers",
            "marker": marker,
            "hovertemplate": "Component %{x}: %{y:.3~f}<br>%{customdata[0]:.1%} of the variance, "
            "%{customdata[1]:.1%} so far<extra></extra>",
        }
        for name, part, marker in [
            ("Kept", shown[:n_kept], {"color": BLUE, "size": 9}),
            ("Left out", shown[n_kept:], {"color": GREY, "size": 7, "symbol": "circle-open"}),
        ]
    ]
    edge = {
        "name": f"Noise edge, {number(study['noise_edge'])}",
        "x": [0.5, len(shown) + 0.5],
        "y": [study["noise_edge"]] * 2,
        "mode": "lines",
        "line": {"color": RED, "width": 1.5, "dash": "dash"},
        "hoverinfo": "skip",
    }
    spread = shown["eigenvalue"][0] / shown["eigenvalue"][-1]
    scale = {"type": "log", "dtick": "D2" if spread < 500 else 1, "minorloglabels": "complete"}
    return figure(
        [*traces, edge],
        320,
        xaxis=axis("Component", showgrid=False, **({"dtick": 1} if len(shown) <= 10 else {})),
        yaxis=axis(
            "Eigenvalue (one variable = 1)", tickformat="~g", **(scale if spread > 10 else {"rangemode": "tozero"})
        ),
        showlegend=True,
    )


def _factor_table(factors: pl.DataFrame) -> TableBlock:
    rows = []
    for row in factors.to_dicts():
        label = row["label"].removesuffix(f" ({row['leading_variables']})")
        leaders = None if label == row["leading_variables"] else row["leading_variables"]
        name = f"#{row['factor_id']} {label}"
        rows.append(row | {"name": name, "leaders": leaders, "news": "new" if row["is_new"] else None})
    columns = [
        Column("name", "Factor", note=Column("leaders", "Led by")),
        Column("variance_share", "Variance", ".1%", has_bar=True, has_total=True),
        Column("congruence", "Match", ".2f", note=Column("news", "New")),
    ]
    caption = "Match is the congruence with the same factor at the last month start, or else with its past average."
    has_matches = factors["congruence"].is_not_null().any()
    return TableBlock("Factors", "factors", rows, columns, caption if has_matches else "", is_half=True, n_shown=7)


def _loadings(loadings: pl.DataFrame, names: dict[int, str], variables: list[str]) -> Figure:
    rows = list(names.values())
    return figure(
        [heat_map(loading_matrix(loadings, list(names), variables), rows, variables, "Loading")],
        70 + 24 * max(len(rows), 4) + 7 * min(max(map(len, variables)), 34),
        xaxis=symbol_axis(variables),
        yaxis=name_axis(rows, autorange="reversed"),
    ) | {"places": variables}
