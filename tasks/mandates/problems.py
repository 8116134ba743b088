"""One rebalance of a strategy, from the weights that are held."""

from dataclasses import dataclass, field

import numpy as np

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.portfolios.problem import Problem
from eigenmart.risk.calibration import Calibration
from eigenmart.risk.styles import rank_scores
from eigenmart.settings.strategies import CustomStrategy
from eigenmart.settings.universe import PortfolioSettings
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.costs import impact_at, volumes_at
from eigenmart.tasks.mandates.aims import Aim, symbol_of
from eigenmart.tasks.mandates.allowances import Allowances
from eigenmart.tasks.mandates.days import MarketDay
from eigenmart.tasks.mandates.limits import benchmark_of, position_limits, risk_limits, trading_limits

# A trade has to earn its cost within a quarter.
TRADES_A_YEAR = 4
# Of the turnover. As much again puts the money back to work, and the rest is for mending drift.
_FORCED_SHARE = 0.4


@dataclass(frozen=True)
class Mandate:
    strategy: CustomStrategy
    costs: PortfolioSettings
    is_locked: Bools  # its do_not_trade
    calibration: Calibration = field(default_factory=Calibration)  # of the month that is being decided

    @classmethod
    def of(cls, step: AnalysisContext, strategy: CustomStrategy) -> "Mandate":
        symbols = step.market.symbols
        locked = [symbol_of(step, name, symbols) for name in strategy.do_not_trade]
        return cls(strategy, step.settings.portfolios, np.isin(symbols, locked))

    def lacks(self, market: MarketDay, aim: Aim) -> str | None:
        """What it needs and does not have on that day, if anything."""
        strategy = self.strategy
        if aim.lacking:
            return aim.lacking
        if aim.target is not None and aim.target.any() and not market.risk.variance(aim.target):
            return "a target that the risk model covers"
        needs = {
            "members that the risk model covers": not market.is_eligible.any(),
            "styles, which take 20 members": strategy.styles.keys() - market.styles.keys(),
            "sectors": strategy.max_sector and not any(market.sectors),
            "clusters": strategy.max_cluster and not any(market.clusters),
            "a benchmark that the risk model covers": strategy.max_tracking_error
            and not (strategy.target or strategy.is_against_cash or market.benchmark.any()),
            "volumes": strategy.max_volume_share and np.isinf(volumes_at(market.panel, market.row)).all(),
        }
        lacking = next((what for what, is_missing in needs.items() if is_missing), None)
        if lacking or aim.values is None:
            return lacking
        return self._lacks_in_signal(aim.values[market.is_eligible], aim.most_scored)

    def _lacks_in_signal(self, values: Floats, most_scored: int) -> str | None:
        """A signal is dead if it ranks nothing, or if it has lost over half of the members that it used to score."""
        known, cure = values[np.isfinite(values)], "Check its formula, and bring the files that it reads up to date"
        needs = f"values of its signal {self.strategy.signal}"
        # A universe that has shrunk leaves fewer members to score.
        expected = min(most_scored, len(values))
        if 2 * len(known) < expected:
            return (
                f"{needs} for half of the {expected} members that had them in the past year, "
                f"and has {len(known)}. {cure}"
            )
        if not len(known):
            return f"{needs}, and no member has one. {cure}"
        return f"{needs} that differ, and all members have the same. {cure}" if np.ptp(known) == 0 else None

    @property
    def first_allowances(self) -> Allowances:
        """A limit on the risk of the bet itself has the calibration's multiple, whatever the weights turn out to be."""
        names = ["max_tracking_error"] + ["max_volatility"] * (not self.calibration.is_active)
        return dict.fromkeys(names, self.calibration.multiple)

    def multiple(self, market: MarketDay, aim: Aim, chosen: Floats, weights: Floats) -> float:
        """Returns what the model's volatility of `weights` is multiplied by, once the optimiser has picked `chosen`."""
        bet = chosen - self.calibration.is_active * benchmark_of(self.strategy, market, aim.target)
        return float(market.timed.gap_multiples(weights) * self.calibration.multiples(market.model, weights, bet))

    def impact(self, market: MarketDay, account_value: float) -> Floats:
        if not self.costs.impact:
            return np.zeros(len(self.is_locked))
        return impact_at(market.panel, self.costs.impact, account_value, market.row)

    def problem(self, market: MarketDay, aim: Aim, held: Floats, account_value: float, is_eligible: Bools) -> Problem:
        strategy, nothing = self.strategy, np.zeros(len(held))
        if strategy.objective == "track" and aim.target is not None and not aim.target.any():
            # Everything is sold. The optimiser would keep what is not worth its trading cost.
            is_eligible = np.zeros_like(is_eligible)
        is_free = is_eligible | (self.is_locked & market.can_trade & (held != 0))
        is_locked, volume_shares = self.is_locked & is_free, account_value / volumes_at(market.panel, market.row)
        # What it may no longer hold is sold, as fast as the volume and the turnover allow.
        most_sold = strategy.max_volume_share / volume_shares if strategy.max_volume_share else np.inf
        sold = np.clip(held, -most_sold, most_sold) * (market.can_trade & ~is_free)
        if strategy.max_turnover and sold.any():
            sold *= min(1, _FORCED_SHARE * strategy.max_turnover / np.abs(sold).sum())
        net = float(aim.target.sum()) if strategy.objective == "track" and aim.target is not None else 1
        return Problem(
            risk=market.risk,
            objective_risk=market.raw_risk if strategy.has_raw_betas else market.risk,
            held=held,
            is_free=is_free,
            fixed=held - sold,
            is_exempt=is_locked,
            reference=nothing if aim.target is None or strategy.objective == "min_variance" else aim.target,
            expected=nothing if aim.values is None else strategy.alpha * rank_scores(aim.values, is_eligible),
            risk_aversion=strategy.aversion,
            flat_cost=TRADES_A_YEAR * self.costs.cost_bps / 10_000,
            impact=TRADES_A_YEAR * self.impact(market, account_value),
            borrow_cost=self.costs.borrow_rate,
            limits=[
                *position_limits(strategy, market, is_free & ~is_locked, net),
                *risk_limits(strategy, market, aim.target),
                *trading_limits(strategy, market, held, is_locked, volume_shares),
            ],
            min_position=strategy.min_position or 0,
            max_names=strategy.max_names,
        )
