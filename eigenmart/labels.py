"""Names factors in words, such as "Energy against Utilities", from their loadings and the sectors."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from eigenmart.arrays import Floats

_STRONG = 0.5  # of a factor's largest loading: the variables that define it
_WEAKER_SIDE = 0.2  # of the stronger side's weight: less than this is not worth an "against"
_LEADING_SECTOR = 0.25  # of a side's weight
_BROAD = 0.6  # of all variables
_N_NAMED = 3


def factor_labels(pattern: Floats, variables: Sequence[str], sectors: Mapping[str, str]) -> list[str]:
    """One label for each column. Where two would read the same, their leading variables tell them apart."""
    labels = [_label(loadings, variables, sectors) for loadings in pattern.T]
    uses = Counter(labels)
    return [
        label if uses[label] == 1 else f"{label} ({leading_variables(loadings, variables)})"
        for label, loadings in zip(labels, pattern.T, strict=True)
    ]


def leading_variables(loadings: Floats, variables: Sequence[str]) -> str:
    return ", ".join(variables[row] for row in np.argsort(-np.abs(loadings), kind="stable")[:_N_NAMED])


def _label(loadings: Floats, variables: Sequence[str], sectors: Mapping[str, str]) -> str:
    weights = np.where(np.abs(loadings) >= _STRONG * np.abs(loadings).max(), loadings**2, 0)
    positive, negative = weights * (loadings > 0), weights * (loadings < 0)
    if negative.sum() < _WEAKER_SIDE * positive.sum():
        return _side(positive, variables, sectors)
    if positive.sum() < _WEAKER_SIDE * negative.sum():
        return f"Against {_side(negative, variables, sectors)}"
    long, short = _side(positive, variables, sectors), _side(negative, variables, sectors)
    if long == short:  # a split within one sector
        long, short = _side(positive, variables, {}), _side(negative, variables, {})
    return f"{long} against {short}"


def _side(weights: Floats, variables: Sequence[str], sectors: Mapping[str, str]) -> str:
    rows = np.flatnonzero(weights).tolist()
    by_sector: dict[str, float] = defaultdict(float)
    for row in rows:
        if sector := sectors.get(variables[row]):
            by_sector[sector] += weights[row] / weights.sum()
    leading = [
        sector for sector in sorted(by_sector, key=lambda s: -by_sector[s]) if by_sector[sector] >= _LEADING_SECTOR
    ]
    if len(rows) >= _BROAD * len(variables) and sum(by_sector[sector] for sector in leading[:2]) < 0.8:
        return "Broad market"
    if leading and len(rows) >= _N_NAMED:
        return " and ".join(leading[:2])
    return leading_variables(weights[rows], [variables[row] for row in rows])
