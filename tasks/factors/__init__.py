"""Factor analysis of every study, with ids and signs carried through time."""

from collections import defaultdict
from typing import Any

from eigenmart.factors import FactorAnalysis, factor_analysis
from tasks.factors.history import FactorHistory
from tasks.factors.rows import TABLES, study_rows
from tasks.frames import with_keys
from tasks.panel import Window
from tasks.settings import FactorMethod
from tasks.step import Analysis, Rows
from tasks.studies import map_samples, studies_of


def compute_factors(step: Analysis) -> None:
    studies = studies_of(step)
    histories = {study.name: FactorHistory(step, study) for study in studies}
    # The analyses are independent and run side by side. Only the alignment has to go in date order.
    for batch, results in map_samples(step, studies, analyse_factors, lambda study: (study.factor_method,)):
        rows: Rows = defaultdict(list)
        for study, sample, analysis in results:
            aligned = histories[study.name].align(sample.day, analysis)
            for table, frame in study_rows(study, sample, aligned, step.market.sectors).items():
                rows[table].append(with_keys(frame, study=study.name, date=sample.day))
        step.write_batch(batch, rows, TABLES)
    step.write(
        "factor_scores",
        [frame for history in histories.values() for frame in history.scores()],
        since=step.since,
    )


def analyse_factors(sample: Window, method: FactorMethod) -> FactorAnalysis:
    options: dict[str, Any] = method.model_dump(include=set(FactorMethod.model_fields))
    return factor_analysis(sample.returns, variables=sample.symbols, **options)
