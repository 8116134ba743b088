"""The steps of a night, in the order that their declarations give."""

from collections.abc import Sequence
from graphlib import TopologicalSorter

from eigenmart.tasks.books import BOOKS
from eigenmart.tasks.cash_rates import CASH_RATES
from eigenmart.tasks.clusters import CLUSTERS
from eigenmart.tasks.coherence import COHERENCE
from eigenmart.tasks.factors import FACTORS
from eigenmart.tasks.features import FEATURES
from eigenmart.tasks.ingest import INGEST
from eigenmart.tasks.market_caps import MARKET_CAPS
from eigenmart.tasks.orders import ORDERS
from eigenmart.tasks.portfolios import PORTFOLIOS
from eigenmart.tasks.positions import POSITIONS
from eigenmart.tasks.residuals import RESIDUALS
from eigenmart.tasks.risk import RISK
from eigenmart.tasks.risk_model import RISK_MODEL
from eigenmart.tasks.signal_ic import SIGNAL_IC
from eigenmart.tasks.signals import SIGNALS
from eigenmart.tasks.step import Step
from eigenmart.tasks.strategies import STRATEGIES
from eigenmart.tasks.stress import STRESS
from eigenmart.tasks.verdicts import VERDICTS

ANALYSES = [
    FEATURES, FACTORS, CLUSTERS, COHERENCE, MARKET_CAPS, RISK_MODEL, RESIDUALS, CASH_RATES, PORTFOLIOS, POSITIONS,
    BOOKS, RISK, STRESS, SIGNALS, SIGNAL_IC, VERDICTS, STRATEGIES, ORDERS,
]  # fmt: skip


def upstream_of(step: Step) -> list[Step]:
    """The steps that write what it reads."""
    return [other for other in (INGEST, *ANALYSES) if other is not step and any(map(step.is_reader_of, other.writes))]


def ordered_analyses() -> Sequence[Step]:
    order = TopologicalSorter({step: upstream_of(step) for step in ANALYSES}).static_order()
    return [step for step in order if step is not INGEST]


def is_read_later(table: str) -> bool:
    return any(step.is_reader_of(table) for step in ANALYSES)
