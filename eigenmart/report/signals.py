"""The verdicts on the signals, in words."""

from collections.abc import Iterator

from eigenmart.report.blocks import Row
from eigenmart.words import count, some

_MOST_LINES = 5
TOO_GOOD_IC = 0.3
TOO_GOOD = "too good to be true: check that its attributes are dated when they were first known"


def verdict_lines(rows: list[Row]) -> Iterator[str]:
    """`rows` are each signal's strongest, with the user's own first."""
    found = [row for row in rows if row["verdict"] in ("positive", "negative")]
    own = [row for row in rows if not row["is_built_in"]]
    for row in found[: _MOST_LINES if own else 1]:
        yield from _findings(row)
        if abs(row["mean_ic"]) > TOO_GOOD_IC:
            yield f"that is {TOO_GOOD}"
    if noise := [row["signal"] for row in rows if row["verdict"] == "within noise"]:
        tried = count(rows[0]["n_tests"], "test")
        yield f"{len(noise)} of {len(rows)} are within noise, allowing for {tried}: {some(noise, 3)}"
    if short := [row["signal"] for row in own if row["verdict"] == "too short"]:
        yield f"too short a record to tell: {some(short, 3)}"
    if sparse := [row["signal"] for row in own if row["verdict"] == "too sparse"]:
        yield f"too few days with enough members to rank: {some(sparse, 3)}"
    if flat := [row["signal"] for row in own if row["verdict"] == "no variation"]:
        yield f"the same for all members on every day, so there is nothing to rank: {some(flat, 3)}"


def _findings(row: Row) -> Iterator[str]:
    """The caveat is in the first line, so that nobody reads the IC without it."""
    ic = f"IC {row['mean_ic']:+.3f} over {count(row['horizon_days'], 'day')} (t {row['t_statistic']:+.3g})"
    net = f"spread {row['net_spread']:+.1%} a year after costs"
    if row["alpha"] is not None:
        net = f"traded as written: {net}; alpha {row['alpha']:+.1%} before costs, beta {row['beta']:+.2f}"
    if row["caveat"]:
        yield from (f"{row['signal']}: {ic}, but it {row['caveat']}", f"  {net}")
    else:
        yield f"{row['signal']}: {ic}; {net}"
