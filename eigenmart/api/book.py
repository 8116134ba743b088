"""A book at one close, and what-if questions about it."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import polars as pl

from eigenmart.api.book_day import BookDay, load_book_day
from eigenmart.books.repricing import scenario_figures
from eigenmart.errors import UserError
from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.long_form import by_symbol
from eigenmart.prices.currencies import cash_currency, foreign_unit
from eigenmart.risk import decisions, stress
from eigenmart.risk.measures import cash_figures, forecast_figures, split_risk, with_multiples
from eigenmart.risk.themes import with_unmodelled

Day = datetime.date | str
# A symbol whose last close is older is suspended or gone.
_TRADED_WITHIN = datetime.timedelta(days=5)
# Of the position that it closes. What a trade leaves below this is rounding.
_DUST = 1e-9


def as_date(day: Day) -> datetime.date:
    if isinstance(day, datetime.datetime):
        return day.date()
    try:
        return datetime.date.fromisoformat(day) if isinstance(day, str) else day
    except ValueError:
        raise UserError(f"{day} is no date. Write it as 2024-03-08.") from None


@dataclass(frozen=True, eq=False, repr=False)
class Book:
    """Fractions are of the account, and volatilities are annualised. Nothing here changes the warehouse."""

    stored: BookDay
    weights: Floats  # of the symbols that have prices
    unpriced: pl.DataFrame  # symbol and weight of the other lines
    size: float | None  # what the fractions are of, in money

    @classmethod
    def of(cls, stored: BookDay) -> Self:
        held = stored.positions.filter(pl.col("weight").ne_missing(0)).select("symbol", "weight")
        unpriced = held.filter(~pl.col("symbol").is_in(stored.symbols))
        return cls(stored, np.nan_to_num(by_symbol(stored.symbols, held, "weight", 0)), unpriced, stored.size)

    def __repr__(self) -> str:
        return f"<Book {self.stored.portfolio or 'of cash'} in {self.stored.universe}, {self.stored.day}>"

    def trade(
        self,
        *,
        shares: Mapping[str, float] | None = None,
        values: Mapping[str, float] | None = None,
        weights: Mapping[str, float] | None = None,
    ) -> Self:
        """The book after these trades, at the last close and against cash. A sale is negative."""
        stored, after, closes = self.stored, self.weights.copy(), self.stored.quotes["close"].to_numpy()
        if (shares or values) and not self.size:
            raise UserError("The account's size in money is unknown. Give trades as weights, or set the book's `nav`.")
        size, ones = self.size or 1, np.ones(len(after))
        for amounts, scales in ((shares, closes / size), (values, ones / size), (weights, ones)):
            for name, amount in (amounts or {}).items():
                column = stored.column_of(name)
                if not np.isfinite(amount * scales[column]):
                    raise UserError(f"The trade in {name} needs a number, and for shares a recent close.")
                after[column] += amount * scales[column]
        after[np.abs(after) <= _DUST * np.abs(self.weights)] = 0
        if len(uncovered := np.flatnonzero((after != 0) & (self.weights == 0) & ~stored.model.is_covered)):
            raise UserError(
                f"{stored.symbols[uncovered[0]]} has too few recent returns for the risk model to cover it."
            )
        # A trade leaves the net value as it is, but not the gross value.
        gross = np.abs(after).sum() + self.unpriced["weight"].abs().sum()
        scale = float(gross) if stored.is_of_gross and gross else 1
        unpriced = self.unpriced.with_columns(pl.col("weight") / scale)
        return replace(self, weights=after / scale, unpriced=unpriced, size=self.size and self.size * scale)

    def figures(self) -> dict[str, float | None]:
        """As in `risk_forecasts`. What is unknown is None."""
        stored, others = self.stored, self.unpriced["weight"].fill_null(0).to_numpy()
        multiples = stored.timed.multiples(self.weights, stored.benchmark_weights)
        found = forecast_figures(stored.model, self.weights, stored.beta_basis, multiples, stored.confidence, 1)
        figures = {name: float(value) for name, value in found.items()}
        uncovered = np.abs(self.weights) @ ~stored.model.is_covered + np.abs(others).sum()
        if not self.weights.any() and not len(others):
            figures |= dict.fromkeys(("volatility", "value_at_risk", "expected_shortfall"), 0)
            of_cash = cash_figures(stored.model, stored.benchmark_weights, multiples, 1)
            figures |= {name: float(value) for name, value in of_cash.items()}
        if stored.is_against_cash:
            figures["tracking_error"] = figures["volatility"]
        for name in ("value_at_risk", "expected_shortfall"):
            figures[name] /= stored.days_per_year**0.5
        figures |= {
            "value_at_risk_amount": figures["value_at_risk"] * (self.size or np.nan),
            "net_weight": self.weights.sum() + others.sum(),
            "gross_weight": np.abs(self.weights).sum() + np.abs(others).sum(),
            "uncovered_weight": uncovered,
        }
        return {name: float(value) if np.isfinite(value) else None for name, value in figures.items()}

    def positions(self) -> pl.DataFrame:
        """`symbol`, `weight` and its `contribution` to the volatility, which is null if it is not covered."""
        model, multiple = self.stored.model, self.stored.timed.multiples(self.weights, self.weights).total
        parts = np.where(model.is_covered, split_risk(model, self.weights, multiple).by_symbol, np.nan)
        priced = self.stored.quotes.select("symbol", weight=self.weights, contribution=parts).fill_nan(None)
        rows = pl.concat([priced.filter(pl.col("weight") != 0), self.unpriced], how="diagonal")
        return rows.sort(pl.col("contribution").abs(), descending=True, nulls_last=True, maintain_order=True)

    def themes(self) -> pl.DataFrame:
        """As in `risk_by_theme`."""
        stored, benchmark = self.stored, self.stored.benchmark_weights
        has_benchmark = np.asarray(stored.is_against_cash or stored.model.variance(benchmark) > 0)
        figures = stored.themes.risk_figures(stored.model, self.weights, benchmark, np.ones(()), has_benchmark)
        figures = with_multiples(figures, stored.timed.multiples(self.weights, benchmark))
        rows = stored.themes.labels.with_columns(**figures).fill_nan(None).drop_nulls("contribution")
        rows = rows.filter(pl.col("exposure").ne_missing(0) | (pl.col("active_exposure") != 0))
        return with_unmodelled(rows, self._foreign_lines().drop("symbol"), [])

    def limits(self) -> pl.DataFrame:
        """As in `limit_usage`, with `is_broken`. Only a `state` of "within" says that a limit holds."""
        stored, figures = self.stored, self.figures()
        # `positions` lacks a symbol that has prices on other days, but none to size it by.
        unsized = stored.positions.filter(pl.col("weight").is_null(), pl.col("symbol").is_in(stored.symbols))
        held = pl.concat([own.select("symbol", "weight") for own in (self.positions(), unsized)])
        names = ("volatility", "value_at_risk", "tracking_error", "beta", "uncovered_weight")
        return stored.read(
            "api/limits",
            portfolio=stored.portfolio,
            day=stored.day,
            symbols=held["symbol"].to_list(),
            weights=held["weight"].to_list(),
            **{name: figures[name] for name in names},
        )

    def replay(self, start: Day, end: Day) -> dict[str, float]:
        """As in `stress_results`, for the period from the close of `start` to that of `end`."""
        stored, start, end = self.stored, as_date(start), as_date(end)
        first_day = stored.read("api/first_day").item()
        if not first_day <= start < end <= stored.day:
            raise UserError(
                f"A replay must run forwards, between {first_day} and {stored.day}, unlike {start} to {end}."
            )
        returns = stored.read("period_returns", start=start, end=end)
        if returns.is_empty():
            raise UserError(f"No symbol has a close both by {start} and between then and {end}.")
        return self._in(stress.replay(stored.model, by_symbol(stored.symbols, returns, "total_return", np.nan)))

    def shock(self, moves: Mapping[str, float]) -> dict[str, float]:
        """The same for the returns of some symbols, sectors, styles or currencies, or of the market."""
        stored = self.stored
        for subject, move in moves.items():
            if not -1 <= move <= 3:
                raise UserError(
                    f"The shock to {subject} must be a return from -1 to 3, such as -0.1, and not {move:g}."
                )
        named = {name.casefold() for name in (*stored.themes.names, *stored.themes.baskets.other_sectors)}
        spelled = {name if name.casefold() in named else stored.spelled(name): move for name, move in moves.items()}
        currencies = self._foreign_lines()["currency"].to_list()
        return self._in(stress.shock(stored.model, stored.themes, stored.symbols, spelled, currencies))

    def scenarios(self) -> pl.DataFrame:
        """The same for each of the night's scenarios. They are stored by symbol for the latest two days."""
        symbols, rows = [*self.stored.symbols, *self.unpriced["symbol"]], []
        for (name,), own in self.stored.read("api/scenario_returns", day=self.stored.day).group_by("scenario"):
            returns, is_estimated = (
                by_symbol(symbols, own, "total_return", np.nan),
                by_symbol(symbols, own, "is_estimated", 0),
            )
            rows.append({"scenario": name, **self._in(stress.Outcome(returns, is_estimated > 0))})
        figures = dict.fromkeys(("total_return", "estimated_weight", "uncovered_weight"), pl.Float64)
        return pl.DataFrame(rows, {"scenario": pl.String, **figures}).sort("total_return", "scenario")

    def hedges(self, count: int = 5) -> pl.DataFrame:
        """The single trades that lower the volatility most, as `weight`, `value` and `shares`, and what each leaves."""
        stored, (sizes, left) = self.stored, decisions.hedges(self.stored.timed, self.weights)
        value = pl.col("weight") * pl.lit(self.size, pl.Float64)
        # An index, such as ^VIX, cannot be bought.
        is_traded = (pl.col("closed_on") >= stored.day - _TRADED_WITHIN) & ~pl.col("symbol").str.starts_with("^")
        rows = stored.quotes.with_columns(weight=sizes, volatility=left).filter(is_traded, pl.col("weight") != 0)
        rows = rows.select("symbol", "weight", value=value, shares=value / pl.col("close"), volatility="volatility")
        return rows.sort("volatility", "symbol").head(max(count, 0))

    def risk_change(self, since: Day) -> pl.DataFrame:
        """Why the volatility has changed since that close: `cause` and `change`, which add up."""
        now = self.stored
        earlier = Book.of(load_book_day(now.query, now.universe, now.portfolio, self._earlier(since)))
        growth = (now.quotes["return_index"] / earlier.stored.quotes["return_index"]).fill_null(1).to_numpy()
        sizes = np.abs(earlier.weights) if earlier.stored.is_of_gross else earlier.weights
        drifted = earlier.weights * growth / (1 + sizes @ (growth - 1))
        causes = decisions.risk_change(earlier.stored.timed, now.timed, earlier.weights, drifted, self.weights)
        return pl.DataFrame({"cause": list(causes), "change": list(causes.values())})

    def attribution(self, since: Day, by: Literal["theme", "symbol"] = "theme") -> pl.DataFrame:
        """The parts of the return since that close. They add up to the compounded return, from `first_date` on."""
        if by not in ("theme", "symbol"):
            raise UserError(f'by must be "theme" or "symbol", not {by!r}')
        period = {"start": self._earlier(since), "end": self.stored.day, "by_symbol": by == "symbol"}
        return self.stored.read("api/attribution", portfolio=self.stored.portfolio, **period).rename({"name": by})

    def _earlier(self, day: Day) -> datetime.date:
        if (earlier := as_date(day)) >= self.stored.day:
            raise UserError(f"{earlier} must be earlier than {self.stored.day}, the book's day.")
        return earlier

    def _foreign_lines(self) -> pl.DataFrame:
        """`symbol`, `weight`, and the `currency` of each foreign line that is held and not modelled."""
        stored, is_left_out = self.stored, (self.weights != 0) & ~self.stored.model.is_covered
        units = zip(stored.quotes["currency"], is_left_out, strict=True)
        codes = [foreign_unit(unit, stored.currency) if is_counted else None for unit, is_counted in units]
        codes += map(cash_currency, self.unpriced["symbol"])
        lines = pl.concat([stored.quotes.select("symbol", weight=self.weights), self.unpriced])
        return lines.with_columns(currency=pl.Series(codes, dtype=pl.String))

    def _in(self, outcome: stress.Outcome) -> dict[str, float]:
        weights = np.concatenate([self.weights, self.unpriced["weight"].to_numpy()])
        # A trade leaves the options as they are, but changes the gross value that they may be fractions of.
        options = self.stored.options.scaled(self.stored.size / self.size if self.stored.size and self.size else 1)
        return {name: values.item() for name, values in scenario_figures(outcome, weights[None], options).items()}
