"""Finds a sector or a cluster for the members that have none."""

from collections.abc import Callable, Sequence

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats


def with_nearest_groups(
    labels: Sequence[str | None], covariances_with: Callable[[Floats], Floats], is_member: Bools
) -> list[str | None]:
    """Puts each member that has no group in the group that it moves with most, apart from the market.

    In a file of today's members, only those that later left have no sector. Leaving them out, or putting them in a
    group of their own, would tell them from the survivors, which is look-ahead.
    `covariances_with` gives each symbol's covariance with a portfolio. If no member has a group, none is given one.
    """
    groups = np.where(is_member, [label or "" for label in labels], "")
    names, is_lacking = sorted(set(groups.tolist()) - {""}), is_member & (groups == "")
    if not (names and is_lacking.any()):
        return list(labels)
    market, likeness = is_member / is_member.sum(), []
    with_market = covariances_with(market)
    for name in names:
        group = (groups == name).astype(float)
        hedged = group - (group @ with_market) / (market @ with_market) * market
        covariances = covariances_with(hedged)
        likeness.append(covariances / np.sqrt(max(hedged @ covariances, 1e-24)))
    nearest = np.argmax(likeness, axis=0)
    return [names[nearest[i]] if is_lacking[i] else label for i, label in enumerate(labels)]
