"""Names factors in words, such as "Energy against Regional Banks", from their loadings, sectors and industries."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats

_N_LEADERS = 3
_STRONG = 0.5  # of a factor's largest loading: the variables that define it
_BROAD = 0.6  # of all variables: a side with so many is the market
_TO_VOUCH = 5  # strong loadings in the named groups, to speak for a leader that the sectors file lacks
_TERM_COST = 0.1  # the congruence that a second term must add
# Shares of a side's weight, which is the sum of its squared strong loadings.
_WEAKER_SIDE = 0.2  # less than this on the other side is not worth an "against"
_CLASSIFIED = 0.4  # must have a sector or an industry
# Shares of that classified weight.
_EACH_GROUP = 0.15
_NAMED = {1: 0.35, 2: 0.65}  # that a label must cover, by its number of terms
_NAMED_IF_BROAD = 0.8


@dataclass(frozen=True)
class Classification:
    """By symbol, for the symbols that have one."""

    sectors: Mapping[str, str]
    industries: Mapping[str, str]


@dataclass(frozen=True)
class _Group:
    """A sector or an industry."""

    name: str
    has: Bools  # (n_variables,)


@dataclass(frozen=True)
class _Groups:
    each: list[_Group]
    has: Floats  # (n_groups, n_variables), 1 or 0

    @classmethod
    def of(cls, each: list[_Group], n_variables: int) -> "_Groups":
        return cls(each, np.array([group.has for group in each], dtype=float).reshape(-1, n_variables))


def factor_labels(pattern: Floats, variables: Sequence[str], classification: Classification) -> list[str]:
    """A different label for each column of `pattern`, (n_variables, n_factors)."""
    each = [*_groups(variables, classification.sectors), *_groups(variables, classification.industries)]
    groups = _Groups.of(each, len(variables))
    return told_apart(
        [_label(loadings, variables, groups) for loadings in pattern.T],
        [_leading_industry(loadings, variables, classification.industries) for loadings in pattern.T],
        [leading_variables(loadings, variables) for loadings in pattern.T],
    )


def leading_variables(loadings: Floats, variables: Sequence[str]) -> str:
    return ", ".join(variables[row] for row in _leaders(loadings))


def told_apart(labels: list[str], *details: list[str]) -> list[str]:
    """Labels that read the same get the first of `details` in which they all differ, or else a number."""
    result = list(labels)
    for label in (label for label, uses in Counter(labels).items() if uses > 1):
        places = [place for place, other in enumerate(labels) if other == label]
        options = ([detail[place] for place in places] for detail in details)
        numbers = [str(number + 1) for number in range(len(places))]
        suffixes = next((texts for texts in options if len(set(texts) - {""}) == len(places)), numbers)
        for place, suffix in zip(places, suffixes, strict=True):
            result[place] = label if suffix == label else f"{label} ({suffix})"
    return result


def _groups(variables: Sequence[str], group_of: Mapping[str, str]) -> list[_Group]:
    names, numbers = np.unique([group_of.get(variable, "") for variable in variables], return_inverse=True)
    return [_Group(name, numbers == number) for number, name in enumerate(names.tolist()) if name]


def _leaders(loadings: Floats) -> list[int]:
    return list(np.argsort(-np.abs(loadings), kind="stable")[:_N_LEADERS])


def _leading_industry(loadings: Floats, variables: Sequence[str], industries: Mapping[str, str]) -> str:
    """The industry that most of the leaders share, if there is one."""
    [(industry, count)] = Counter(industries.get(variables[row], "") for row in _leaders(loadings)).most_common(1)
    return industry if 2 * count > min(_N_LEADERS, len(variables)) else ""


def _label(loadings: Floats, variables: Sequence[str], groups: _Groups) -> str:
    strong = np.where(np.abs(loadings) >= _STRONG * np.abs(loadings).max(), loadings, 0)
    sides = np.maximum(strong, 0), np.maximum(-strong, 0)
    least_weight = _WEAKER_SIDE * max(side @ side for side in sides)
    long, short = (
        _side(side, variables, groups) if side @ side >= least_weight or side[_leaders(loadings)].any() else []
        for side in sides
    )
    if set(long) & set(short):  # a split within one group
        long, short = (_side(side, variables, _Groups.of([], len(variables))) for side in sides)
    words = " against ".join(" and ".join(terms) for terms in (long, short) if terms)
    return words if long else f"Against {words}"


def _side(sizes: Floats, variables: Sequence[str], groups: _Groups) -> list[str]:
    """The terms that describe one side of a factor. Where no group does, the one term is the list of its leaders.

    `sizes` holds the side's strong loadings, as positive numbers, and zero for every other variable.
    """
    is_broad = bool(np.count_nonzero(sizes) >= _BROAD * len(sizes))
    leaders = {row: variables[row] for row in _leaders(sizes) if sizes[row]}
    classified = sizes * groups.has.any(axis=0)
    is_known = classified @ classified >= _CLASSIFIED * (sizes @ sizes)
    if is_known and (terms := _best_terms(classified, leaders, groups, is_broad)):
        return terms
    return ["Broad market" if is_broad else ", ".join(leaders.values())]


def _best_terms(sizes: Floats, leaders: dict[int, str], groups: _Groups, is_broad: bool) -> list[str]:
    """One group, two groups, or a group and the one leader outside it, so that every leader is accounted for.

    The best is most congruent with equal loadings on its groups, so it is neither too wide nor too narrow.
    Here `sizes` is zero for a symbol that the sectors file lacks, too.
    """
    least_names = 0 if sizes[list(leaders)].all() else _TO_VOUCH
    weights = sizes**2 / (sizes @ sizes)
    large = [groups.each[row] for row in np.flatnonzero(groups.has @ weights >= _EACH_GROUP)]
    large = [group for group in large if _is_more_than_chance(group, sizes)]
    large.sort(key=lambda group: -(weights @ group.has))

    best_fit, best_terms = -np.inf, []
    for named in (*combinations(large, 1), *combinations(large, 2)):
        has = np.any([group.has for group in named], axis=0)
        outside = [row for row in leaders if sizes[row] and not has[row]]
        terms = [*(group.name for group in named), *(leaders[row] for row in outside)]
        if len(terms) not in _NAMED or np.count_nonzero(sizes[has]) < least_names:
            continue
        share = weights @ has + weights[outside].sum()
        fit = np.sqrt(weights) @ has / np.sqrt(has.sum()) - _TERM_COST * len(terms)
        if share >= (_NAMED_IF_BROAD if is_broad else _NAMED[len(terms)]) and fit > best_fit:
            best_fit, best_terms = fit, terms
    return best_terms


def _is_more_than_chance(group: _Group, sizes: Floats) -> bool:
    """Two strong loadings speak for an industry of four, but not for a sector of sixty."""
    n_strong = np.count_nonzero(sizes[group.has])
    return bool(n_strong >= 3 or (n_strong == 2 and group.has.sum() <= 4))
