"""What the warehouse knows of one portfolio at one close."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from eigenmart.api.stored_model import load_risk_model
from eigenmart.books.repricing import HeldOptions, held_options, with_implied_volatilities
from eigenmart.errors import UserError
from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.long_form import by_symbol
from eigenmart.prices.spelling import nearest, speller
from eigenmart.risk.calibration import Calibration, Correction, Multiples
from eigenmart.risk.from_rows import themes_from_rows
from eigenmart.risk.model import RiskModel
from eigenmart.risk.themes import Themes
from eigenmart.risk.timing import TimedModel

Query = Callable[..., pl.DataFrame]  # runs a file of `sql/queries`


@dataclass(frozen=True)
class BookDay:
    query: Query
    universe: str
    portfolio: str | None  # None for an account that holds only cash
    day: datetime.date
    timed: TimedModel  # annualised, over all of `symbols`
    quotes: pl.DataFrame  # symbol, currency, sector, closed_on, close, return_index
    positions: pl.DataFrame  # symbol, weight, benchmark_weight, is_book
    currency: str | None
    benchmark: str | None
    benchmark_kind: str | None  # as in strategy_benchmarks, for a strategy that has a row there
    universe_benchmark: str | None
    size: float | None  # what its fractions are of, in money
    is_of_gross: bool
    days_per_year: int
    confidence: float

    @property
    def model(self) -> RiskModel:
        return self.timed.model

    @cached_property
    def symbols(self) -> list[str]:
        """Those that have prices."""
        return self.quotes["symbol"].to_list()

    @cached_property
    def benchmark_weights(self) -> Floats:
        if self.positions["is_book"].any():
            return by_symbol(self.symbols, self.positions, "benchmark_weight", 0)
        if self.benchmark_kind == "cash":
            return np.zeros(len(self.symbols))
        if self.benchmark_kind == "strategy":
            held = self.read("api/positions", portfolio=self.benchmark, day=self.day)
            return by_symbol(self.symbols, held, "weight", 0)
        return np.equal(self.symbols, self.benchmark or "").astype(float)

    @property
    def is_against_cash(self) -> bool:
        """Whether the benchmark is cash, or a strategy that holds only cash."""
        return self.benchmark_kind in ("cash", "strategy") and not self.benchmark_weights.any()

    @property
    def beta_basis(self) -> Floats:
        """The benchmark's weights. Nothing has a beta to cash, so the universe's benchmark takes its place."""
        if self.is_against_cash:
            return np.equal(self.symbols, self.universe_benchmark or "").astype(float)
        return self.benchmark_weights

    @cached_property
    def themes(self) -> Themes:
        queries = "api/theme_exposures", "api/theme_members", "api/asset_classes"
        return themes_from_rows(self.symbols, *(self.read(query, day=self.day) for query in queries))

    @cached_property
    def options(self) -> HeldOptions:
        """The options that the weights count by their deltas."""
        name = self.portfolio or ""
        rows = self.read("held_options", days=[self.day]).filter(portfolio=name)
        return held_options(with_implied_volatilities(rows), [name], self.symbols, self.model, days_per_year=1)

    def read(self, name: str, **parameters: object) -> pl.DataFrame:
        return self.query(name, universe=self.universe, **parameters)

    def spelled(self, name: str) -> str:
        """As the prices have it, if it is a symbol or the old ticker of one."""
        if name in self.symbols:
            return name
        renamed = dict(self.read("api/renames").iter_rows())
        symbol = speller({*self.symbols, *renamed})(name)
        return symbol if symbol in self.symbols else str(renamed.get(symbol, name))

    def column_of(self, name: str) -> int:
        """For a symbol that is to be traded."""
        if (symbol := self.spelled(name)) not in self.symbols:
            if name in self.positions["symbol"]:
                raise UserError(f"{name} has no prices, so the forecast leaves it out with or without a trade.")
            raise UserError(
                f"{self.universe} has no prices for {name}. The nearest symbol is {nearest(name, self.symbols)}. "
                "To bring one in, add its prices or put it in a book, and run a night."
            )
        return self.symbols.index(symbol)


def load_book_day(query: Query, universe: str, portfolio: str | None, wanted: datetime.date) -> BookDay:
    """At the last close on or before `wanted`."""
    day = query("api/risk_days", universe=universe, day=wanted)["day"].item() or wanted
    quotes = query("api/quotes", universe=universe, day=day)
    model = load_risk_model(query, universe, day, quotes["symbol"].to_list())
    keys = {"universe": universe, "portfolio": portfolio, "day": day}
    account, positions = query("api/account", **keys), query("api/positions", **keys)
    if account.is_empty():
        raise UserError("That run is from before books had themes and scenarios. Ask about a later one.")
    facts = account.row(0, named=True)
    has_record = facts.pop("has_record")  # a book of cash alone has a record, but no positions
    if portfolio and positions.is_empty() and not has_record:
        raise UserError(
            f"{portfolio} has no positions on {day}. A book has them from its first snapshot on, and a strategy on "
            "month starts, rebalance days and the latest two days."
        )
    stored = BookDay(query, universe, portfolio, day, model.timed, quotes, positions, **facts)
    return replace(stored, timed=replace(model.timed, correction=_correction(stored)))


def _correction(stored: BookDay) -> Correction:
    """Returns the correction from the strategy that the portfolio is or follows, as the night worked it out."""
    records = stored.read("api/calibration", portfolio=stored.portfolio, day=stored.day)
    if records.is_empty():
        return stored.timed.correction
    strategy, is_active, n_days, mean_square, total, active = records.row(0)
    keys = {"portfolio": strategy, "day": stored.day}
    if (positions := stored.read("api/positions", **keys)).is_empty():
        # A strategy's positions are not stored on every day, and the night's multiples then stand for any trade.
        return lambda *_: Multiples(np.array(total), np.array(active))
    facts = stored.read("api/account", **keys).select("benchmark", "benchmark_kind").row(0, named=True)
    leader = replace(stored, portfolio=strategy, positions=positions, **facts)
    held = by_symbol(stored.symbols, positions, "weight", 0)
    return Calibration(is_active, n_days, mean_square).correction(stored.model, held, leader.benchmark_weights)
