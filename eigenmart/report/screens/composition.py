"""What the eigenportfolios are made of."""

import numpy as np
import polars as pl

from eigenmart.report.blocks import Chart
from eigenmart.report.figures import figure, heat_map, name_axis, symbol_axis

_MOST_PARTS = 30


def composition_chart(weights: pl.DataFrame) -> Chart:
    """Each component's net weight in each sector or, without sectors, in the symbols that weigh most."""
    by_sector = weights["sector"].drop_nulls().n_unique() > 1
    part = pl.col("sector").fill_null("No sector") if by_sector else pl.col("symbol")
    net = weights.group_by("component", part=part).agg(pl.sum("weight"))
    sizes = net.group_by("part").agg(pl.col("weight").abs().sum()).sort("weight", "part", descending=[True, False])
    parts = sorted(sizes["part"].head(_MOST_PARTS))
    shares = dict(weights.select("component", "variance_share").unique(maintain_order=True).iter_rows())
    weight_of = {(component, name): weight for component, name, weight in net.iter_rows()}
    matrix = np.array([[weight_of.get((component, name), 0.0) for name in parts] for component in shares])
    rows = [f"Component {component} ({share:.0%})" for component, share in shares.items()]
    limit = float(np.abs(matrix).max())
    trace = heat_map(matrix * 100, rows, parts, "Net weight, %") | {"zmin": -100 * limit, "zmax": 100 * limit}
    if "texttemplate" in trace:
        trace["texttemplate"] = "%{z:.1f}"
    drawn = figure(
        [trace],
        130 + 26 * max(len(rows), 3),
        xaxis=symbol_axis(parts),
        yaxis=name_axis(rows, autorange="reversed"),
    )
    caption = (
        f"The leading components of {weights['strategy'][0]}, with their shares of the variance, by "
        f"{'sector' if by_sector else 'symbol'}. Blue is long and brown is short."
    )
    return Chart("Composition", "eigenportfolio_weights", {"": drawn}, caption)
