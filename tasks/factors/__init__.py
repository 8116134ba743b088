"""Factor analysis of every study, with ids and signs carried through time."""

from collections import defaultdict
from typing import Any

from eigenmart.numerics.long_form import with_keys
from eigenmart.prices.panel import Sample
from eigenmart.settings.universe import FactorMethod
from eigenmart.structure.factor_labels import Classification
from eigenmart.structure.factors import FactorAnalysis, factor_analysis
from eigenmart.tasks.context import AnalysisContext, RowsByTable
from eigenmart.tasks.factors.history import FactorHistory
from eigenmart.tasks.factors.rows import TABLES, study_rows
from eigenmart.tasks.step import Step
from eigenmart.tasks.studies import RETURNS, STUDY_READS, STUDY_SETTINGS, Options, Study, map_samples, studies_of


def compute_factors(step: AnalysisContext) -> None:
    studies = studies_of(step)
    histories = {study.name: FactorHistory(step, study) for study in studies}

    def options(study: Study) -> Options:
        section = step.settings.factors if study.name == RETURNS else step.settings.indicators
        return {name: getattr(section, name) for name in FactorMethod.model_fields}

    # The analyses are independent and run side by side. Only the alignment has to go in date order.
    for batch, results in map_samples(step, studies, analyse_sample, options):
        rows: RowsByTable = defaultdict(list)
        for study, sample, analysis in results:
            aligned = histories[study.name].align(sample.day, analysis)
            classification = Classification(*(step.groups_on(sample.day, kind) for kind in ("sector", "industry")))
            for table, frame in study_rows(study, sample, aligned, options(study), classification).items():
                rows[table].append(with_keys(frame, study=study.name, date=sample.day))
        step.write_batch(batch, rows, TABLES)
    step.write(
        "factor_scores",
        [frame for history in histories.values() for frame in history.scores()],
        since=step.since,
    )


def analyse_sample(sample: Sample, **options: Any) -> FactorAnalysis:
    return factor_analysis(
        sample.returns, variables=sample.symbols, span=sample.span, is_regressed=sample.is_abroad, **options
    )


FACTORS = Step(
    name="factors",
    work=compute_factors,
    settings=(
        *STUDY_SETTINGS,
        *(f"{own}.{name}" for own in ("factors", "indicators") for name in FactorMethod.model_fields),
    ),
    reads=(*STUDY_READS, "sector_history"),
    writes=(*TABLES, "factor_scores"),
    lookback=lambda settings: settings.factors.window,
)
