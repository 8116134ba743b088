"""Aligns each date of one study to the month starts before it, and scores the days in between."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats, Ints
from eigenmart.numerics.long_form import as_matrix, long_rows, with_keys
from eigenmart.structure.factor_memory import FactorMemory
from eigenmart.structure.factor_tracking import Loadings, component_signs, match_factors
from eigenmart.structure.factors import FactorAnalysis, Factors, factor_scores
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.studies import Study, last_anchor


@dataclass(frozen=True)
class Aligned:
    analysis: FactorAnalysis  # with its signs set
    ids: Ints  # one for each rotated factor
    congruence: Floats
    is_new: list[bool]
    average_loadings: Floats | None = None  # what is remembered of these factors, if the date is a month start


@dataclass(frozen=True)
class _Anchor:
    """The parts of a month start's analysis that later dates are aligned to and scored with."""

    day: date
    components: Loadings
    pattern: Loadings
    ids: list[int]
    means: Floats
    deviations: Floats
    score_weights: Floats


class FactorHistory:
    def __init__(self, step: AnalysisContext, study: Study) -> None:
        self._study, self._since = study, step.since
        self._scores: list[pl.DataFrame] = []
        self._memory = _read_memory(step, study)
        day = last_anchor(step, study, step.read("factors", ["date"], study=study.name)["date"])
        self._anchor = _read_anchor(step, study, day) if day else None

    def align(self, day: date, analysis: FactorAnalysis) -> Aligned:
        """Call in date order."""
        loadings, factors, anchor = analysis.loadings, analysis.factors, self._anchor
        flips: Floats = np.ones(analysis.n_factors)
        if loadings is not None and anchor:
            flips = component_signs(Loadings(analysis.variables, loadings), anchor.components)
            analysis = replace(analysis, loadings=loadings * flips)
        if factors is None:
            return Aligned(analysis, np.empty(0, dtype=np.int64), np.empty(0), [])

        earlier, earlier_ids = (anchor.pattern, anchor.ids) if anchor else (Loadings([], np.empty((0, 0))), [])
        match = match_factors(Loadings(analysis.variables, factors.pattern), earlier, earlier_ids, self._memory)
        matrix = flips[:, None] * factors.rotation_matrix * match.signs
        factors = Factors(factors.pattern * match.signs, matrix, factors.score_weights * match.signs)
        analysis = replace(analysis, factors=factors)
        aligned = Aligned(analysis, match.ids, match.congruence, match.is_new.tolist())
        if day not in self._study.anchors:
            return aligned
        self._score_until(day)
        self._anchor = _anchor_of(day, aligned)
        self._memory = self._memory.after(analysis.variables, self._anchor.ids, factors.pattern)
        return replace(aligned, average_loadings=self._memory.select(analysis.variables, self._anchor.ids))

    def scores(self) -> list[pl.DataFrame]:
        """Rows of `factor_scores`. Call once, after the last date."""
        self._score_until(date.max)
        return self._scores

    def _score_until(self, stop: date) -> None:
        anchor, study = self._anchor, self._study
        if anchor is None:
            return
        rows = slice(bisect_left(study.days, max(anchor.day, self._since)), bisect_left(study.days, stop))
        column_of = {variable: column for column, variable in enumerate(study.variables)}
        values = study.values[rows][:, [column_of[variable] for variable in anchor.pattern.variables]]
        scores = factor_scores(values, anchor.means, anchor.deviations, anchor.score_weights)
        if scores.size:
            frame = long_rows({"date": study.days[rows]}, {"factor_id": anchor.ids}, score=scores)
            self._scores.append(with_keys(frame.drop_nans("score"), study=study.name, model_date=anchor.day))


def _anchor_of(day: date, aligned: Aligned) -> _Anchor:
    analysis = aligned.analysis
    assert analysis.loadings is not None
    assert analysis.factors is not None
    assert analysis.means is not None
    assert analysis.deviations is not None
    return _Anchor(
        day,
        Loadings(analysis.variables, analysis.loadings),
        Loadings(analysis.variables, analysis.factors.pattern),
        aligned.ids.tolist(),
        analysis.means,
        analysis.deviations,
        analysis.factors.score_weights,
    )


def _read_memory(step: AnalysisContext, study: Study) -> FactorMemory:
    rows = step.query("factor_memory", study=study.name, before=step.since)
    if rows.is_empty():
        return FactorMemory.empty()
    cells = rows.select("variable").unique().join(rows.select("factor_id").unique(), how="cross")
    rows = cells.join(rows, on=["variable", "factor_id"], how="left")
    return FactorMemory(*as_matrix(rows, "variable", "factor_id", "average_loading"))


def _read_anchor(step: AnalysisContext, study: Study, day: date) -> _Anchor:
    def read(table: str) -> pl.DataFrame:
        return step.read(table, since=day, until=day, study=study.name)

    rotated, moments = read("factor_loadings"), read("study_variables").sort("variable")
    variables, ids, pattern = as_matrix(rotated, "variable", "factor_id", "loading")
    return _Anchor(
        day,
        Loadings(variables, as_matrix(read("component_loadings"), "variable", "component", "loading")[2]),
        Loadings(variables, pattern),
        ids,
        moments["mean"].to_numpy(),
        moments["standard_deviation"].to_numpy(),
        as_matrix(rotated, "variable", "factor_id", "score_weight")[2],
    )
