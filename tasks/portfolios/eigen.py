"""Targets of the strategies that come from the eigenportfolios, and of `equal`, which they are compared with."""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl

from eigenmart.numerics.long_form import long_rows, with_keys
from eigenmart.portfolios.eigenportfolios import fit_eigenportfolios
from eigenmart.prices.panel import Sample
from eigenmart.settings.universe import PortfolioSettings
from eigenmart.tasks.batches import DateBatch
from eigenmart.tasks.context import AnalysisContext, RowsByTable
from eigenmart.tasks.portfolios.targets import WEIGHT_SCHEMA

STRATEGIES = ("eigen", "market", "equal", "fully_invested")
COMPONENT_TABLES = ("eigenportfolios", "eigenportfolio_weights")
_DATES_PER_BATCH = 12


def eigen_targets(step: AnalysisContext) -> dict[str, pl.DataFrame]:
    """Also writes the components' tables."""
    settings = step.settings.portfolios
    wanted = [strategy for strategy in STRATEGIES if strategy in settings.strategies]
    panel = step.panel()

    def arguments(batch: DateBatch) -> tuple[Any, ...]:
        samples = [panel.sample(day, settings.window) for day in batch.days]
        if batch.until is None and samples and isinstance(samples[-1], str):
            step.note(f"No targets for {', '.join(wanted)}: {samples[-1]}.")
        return [sample for sample in samples if isinstance(sample, Sample)], settings

    weights = {strategy: [pl.DataFrame(schema=WEIGHT_SCHEMA)] for strategy in wanted}
    batches = step.date_batches(step.study_days() if wanted else [], _DATES_PER_BATCH)
    for batch, (rows, targets) in step.map(eigenportfolio_rows, batches, arguments):
        step.write_batch(batch, rows, COMPONENT_TABLES)
        for strategy in wanted:
            weights[strategy] += targets.get(strategy, [])
    return {strategy: pl.concat(frames) for strategy, frames in weights.items()}


def eigenportfolio_rows(samples: list[Sample], settings: PortfolioSettings) -> tuple[RowsByTable, RowsByTable]:
    """Rows by table, and target weights by strategy."""
    rows: RowsByTable = defaultdict(list)
    targets: RowsByTable = defaultdict(list)
    for sample in samples:
        fit = fit_eigenportfolios(
            sample.returns, half_life=settings.half_life, variance_share=settings.variance_share, span=sample.span
        )
        blends = {
            "eigen": fit.eigen(),
            "market": fit.market(),
            "fully_invested": fit.fully_invested(settings.max_weight),
        }
        weights = {name: blend.weights for name, blend in blends.items()}
        weights["equal"] = np.full(len(sample.symbols), 1 / len(sample.symbols))
        for strategy in weights.keys() & settings.strategies:
            frame = with_keys(pl.DataFrame({"symbol": sample.symbols, "weight": weights[strategy]}), date=sample.day)
            targets[strategy].append(frame.select(WEIGHT_SCHEMA.names()))
        for strategy in sorted(blends.keys() & settings.strategies):
            blend, keys = blends[strategy], {"strategy": strategy, "date": sample.day}
            components = {"component": np.arange(len(blend.shares)) + 1}
            shares = fit.eigenvalues[: len(blend.shares)] / len(sample.symbols)
            summary = pl.DataFrame(components | {"variance_share": shares, "blend_weight": blend.shares})
            rows["eigenportfolios"].append(with_keys(summary, **keys))
            by_symbol = long_rows(components, {"symbol": sample.symbols}, weight=blend.components.T)
            rows["eigenportfolio_weights"].append(with_keys(by_symbol, **keys))
    return rows, targets
