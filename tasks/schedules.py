"""When each strategy is due to rebalance, whether or not it has a target on that day."""

from datetime import date

from eigenmart.prices.calendar import Interval
from eigenmart.tasks.context import AnalysisContext

# The other built-in strategies follow `portfolios.rebalance`.
_FIXED_INTERVALS: dict[str, Interval] = {"min_variance": "monthly", "cap_weighted": "monthly", "stat_arb": "daily"}


def built_in_interval(step: AnalysisContext, strategy: str) -> Interval:
    return _FIXED_INTERVALS.get(strategy, step.settings.portfolios.rebalance)


def rebalance_days(step: AnalysisContext, interval: Interval) -> list[date]:
    return [day for day in step.calendar.period_starts(interval) if day >= (step.settings.portfolios.start or date.min)]


def built_in_rebalances(step: AnalysisContext, strategy: str) -> dict[date, bool]:
    """Returns each scheduled rebalance from the strategy's first target on, and whether that day has a target."""
    target_days = set(step.query("target_days", strategy=strategy)["date"])
    started_on, scheduled = min(target_days, default=date.max), rebalance_days(step, built_in_interval(step, strategy))
    return {day: day in target_days for day in scheduled if day >= started_on}
