"""The listings that the sectors file gives to one company."""

from collections import defaultdict

import numpy as np

from eigenmart.numerics.arrays import Ints
from eigenmart.prices.panel import Panel, Sample
from eigenmart.readers.sectors import IDENTIFIERS
from eigenmart.risk.model import MIN_REGRESSION_DAYS
from eigenmart.risk.twins import MIN_STATED_CORRELATION, confirmed_companies
from eigenmart.tasks.context import AnalysisContext
from eigenmart.words import some


def stated_companies(step: AnalysisContext, panel: Panel, row: int) -> list[Ints]:
    """Returns the panel's columns of each company or ISIN that several symbols have in the sectors file on that row."""
    columns = defaultdict(list)
    for identifier in IDENTIFIERS:
        stated = step.groups_on(panel.days[row], identifier)
        for column, symbol in enumerate(panel.symbols):
            if symbol in stated:
                columns[identifier, stated[symbol]].append(column)
    return [np.array(own) for own in columns.values() if len(own) > 1]


def note_contradicted(step: AnalysisContext, panel: Panel, sample: Sample) -> None:
    """Names the symbols that the latest model does not tie to the others of their stated company."""
    row = panel.row(sample.day)
    window = panel.own_returns(row - len(sample.returns) + 1, row)
    is_judged = (np.isfinite(window).sum(axis=0) >= MIN_REGRESSION_DAYS) & ~panel.is_gone[row]
    companies = [own[is_judged[own]] for own in stated_companies(step, panel, row)]
    confirmed = [set(own) for own in confirmed_companies(window, companies)]
    doubted = [own for own in companies if len(own) > 1 and not any(set(own) <= group for group in confirmed)]
    if names := sorted({" and ".join(panel.symbols[column] for column in own) for own in doubted}):
        step.note(
            f"The sectors file gives one company or ISIN to symbols whose returns do not bear that out: "
            f"{some(names, 3, '; ')}. The risk model ties only those that correlate at {MIN_STATED_CORRELATION} or "
            "more. Check those rows."
        )
