"""Lines up a portfolio's weights with a list of symbols."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenmart.numerics.arrays import Floats
from eigenmart.words import some

# A dict or a pandas Series by symbol, a frame of `symbol` and `weight`, or numbers in the order of the symbols.
WeightsLike = Any


def aligned_weights(weights: WeightsLike, symbols: Sequence[str], *, lacking: str) -> Floats:
    """A symbol that labelled weights leave out gets 0. `lacking` words what is wrong with one that is unknown."""
    pairs = _labelled(weights, symbols)
    if pairs is None:
        aligned = np.asarray(weights, dtype=np.float64)
        if aligned.shape != (len(symbols),):
            raise ValueError(f"Expected a weight for each of {len(symbols)} symbols, not the shape {aligned.shape}")
    else:
        if repeated := [label for label, uses in Counter(label for label, _ in pairs).items() if uses > 1]:
            raise ValueError(f"These symbols have several weights: {some(repeated)}")
        by_symbol, known = dict(pairs), set(symbols)
        if unknown := [label for label, weight in pairs if label not in known and weight != 0]:
            raise ValueError(f"{lacking}: {some(unknown)}")
        aligned = np.array([by_symbol.get(symbol, 0) for symbol in symbols], dtype=np.float64)
    if not np.isfinite(aligned).all():
        missing = [symbols[i] for i in np.flatnonzero(~np.isfinite(aligned)).tolist()]
        raise ValueError(f"These weights are missing or not finite; give 0 for no position: {some(missing)}")
    return aligned


def _labelled(weights: WeightsLike, symbols: Sequence[str]) -> list[tuple[str, Any]] | None:
    if hasattr(weights, "columns"):
        if not {"symbol", "weight"} <= set(weights.columns):
            raise ValueError("A frame of weights needs the columns symbol and weight")
        return list(zip(map(str, weights["symbol"]), weights["weight"], strict=True))
    if not hasattr(weights, "items"):
        return None
    pairs = [(str(label), weight) for label, weight in weights.items()]
    # pandas numbers the rows of a Series that was given no labels.
    is_unlabelled = type(getattr(weights, "index", None)).__name__ == "RangeIndex"
    return None if is_unlabelled and not {label for label, _ in pairs} <= set(symbols) else pairs
