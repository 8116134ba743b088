"""The risk step: the stored risk model, applied to the stored backtests and to the user's books."""

from typing import Any

import polars as pl

from eigenmart.risk.timing import TIMING_DAYS
from eigenmart.tasks.batches import DateBatch
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.risk.books import read_portfolios
from eigenmart.tasks.risk.forecasts import ONE_TRADE_DAYS, ForecastOptions, risk_rows
from eigenmart.tasks.step import PRICES, Step
from eigenmart.tasks.stored_models import MODEL_TABLES, StoredModels
from eigenmart.words import some

_CELLS_PER_BATCH, _FEWEST_DAYS, _MOST_DAYS = 1_200_000, 63, 504
_NAMES_IN_NOTE = 10


def forecast_risk(step: AnalysisContext) -> None:
    calendar, settings = step.calendar, step.settings.risk
    # A day's outcome is measured against the forecast of the day before.
    month_start = calendar.days[max(0, calendar.position(step.since) - 1)].replace(day=1)
    panel = step.panel(month_start)
    books: set[str] = set()
    split_days = frozenset(step.read("risk_models", ["date"], since=step.since)["date"])
    options = ForecastOptions(
        settings.confidence,
        settings.one_trade_correlation,
        step.days_per_year,
        step.benchmark,
        step.foreign_currencies,
        split_days,
    )

    def arguments(batch: DateBatch) -> tuple[Any, ...]:
        first, stop = max(0, panel.row(batch.days[0]) - 1), panel.row(batch.days[-1]) + 1
        days = panel.days[first:stop]
        opening = panel.row(days[0].replace(day=1))
        held = read_portfolios(step, panel.part(slice(opening, stop))).part(slice(first - opening, None))
        books.update(held.benchmarks)
        models = StoredModels.load(step.read, days)
        return panel.part(slice(max(0, first - step.lookback), stop)), days, held, models, options

    records = step.read("book_returns", since=month_start)
    sizes = records.select("portfolio", "date", "gross_value", "account_value", "is_of_gross")
    n_days = min(_MOST_DAYS, max(_FEWEST_DAYS, _CELLS_PER_BATCH // len(panel.symbols)))
    for batch, rows in step.map(risk_rows, step.date_batches(step.days(), n_days), arguments):
        rows["risk_forecasts"] = [_in_money(forecasts, sizes) for forecasts in rows["risk_forecasts"]]
        rows["risk_outcomes"] = [_without_unknown_returns(outcomes, records) for outcomes in rows["risk_outcomes"]]
        step.write_batch(batch, rows, RISK.writes)
    if books:
        _note_uncovered(step, sorted(books))


def _in_money(forecasts: pl.DataFrame, sizes: pl.DataFrame) -> pl.DataFrame:
    return forecasts.join(sizes, on=["portfolio", "date"], how="left").with_columns(
        pl.col("is_of_gross").fill_null(False),
        value_at_risk_amount=pl.col("value_at_risk") * pl.coalesce("account_value", "gross_value"),
    )


def _without_unknown_returns(outcomes: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    """On a day when a book has no return, that return has no parts either."""
    unknown = records.select("portfolio", "date", is_unknown=pl.col("total_return").is_null())
    outcomes = outcomes.join(unknown, on=["portfolio", "date"], how="left")
    return outcomes.with_columns(pl.when(pl.col("is_unknown").ne_missing(True)).then(pl.col("^.*_return$")))


def _note_uncovered(step: AnalysisContext, books: list[str]) -> None:
    latest = step.read("risk_by_symbol", since=step.calendar.days[-1], portfolio=books).drop_nulls("uncovered_reason")
    largest_first = latest.sort(pl.col("weight").abs(), descending=True, maintain_order=True)
    for (name,), uncovered in largest_first.group_by("portfolio", maintain_order=True):
        listed = [
            f"{symbol} ({'unknown weight' if weight is None else f'{weight:z.1%}'})"
            for symbol, weight in uncovered.select("symbol", "weight").iter_rows()
        ]
        step.note(f"The risk of {name} leaves out {some(listed, _NAMES_IN_NOTE)}. risk_by_symbol says why.")


RISK = Step(
    name="risk",
    work=forecast_risk,
    settings=("followed_custom", "risk.confidence", "risk.one_trade_correlation"),
    reads=(
        *PRICES,
        *MODEL_TABLES,
        "book_returns",
        "book_weights",
        "portfolio_fills",
        "portfolio_positions",
        "risk_models",
        "strategy_benchmarks",
        "strategy_calibrations",
        "symbols.currency",
        "trading_weeks",
        "universes.benchmark",
    ),
    writes=(
        "risk_forecasts",
        "risk_outcomes",
        "risk_by_factor",
        "risk_by_symbol",
        "risk_by_theme",
        "attribution",
        "attribution_by_symbol",
        "theme_returns",
    ),
    lookback=lambda _: max(ONE_TRADE_DAYS, TIMING_DAYS),
)
