"""Estimates the deltas that the books' files do not give, from the option's price or else from the risk model."""

from bisect import bisect_right
from datetime import date

import numpy as np
import polars as pl

from eigenmart.books.options import MOST_STRIKE_RATIO, black_scholes_delta, implied_volatility
from eigenmart.books.record import Record
from eigenmart.numerics.arrays import Floats
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.stored_models import StoredModels

_DATE = pl.col("date")


def with_estimated_deltas(step: AnalysisContext, record: Record) -> pl.DataFrame:
    """The record's positions. An estimate from before `step.since` stays, since that day's model is unchanged."""
    is_open = pl.col("delta").is_null() | (pl.col("is_delta_estimated") & (_DATE >= step.since))
    is_open &= pl.all_horizontal(pl.col("is_call", "exercise_value", "notional").is_not_null())
    is_open &= (pl.col("notional") / pl.col("exercise_value")).is_between(1 / MOST_STRIKE_RATIO, MOST_STRIKE_RATIO)
    is_open = (is_open & (pl.col("expiry") >= _DATE) & pl.col("written_on").is_in(step.market.symbols)).fill_null(False)
    options = record.positions.filter(is_open)
    if options.is_empty():
        return record.positions
    sizes = record.snapshots.select("date", basis=pl.coalesce("account_value", "gross_value"))
    options = options.join(sizes, on="date").join(_volatilities(step, options), on=["date", "written_on"], how="left")
    moneyness, price = ((options[name] / options["exercise_value"]).to_numpy() for name in ("notional", "value"))
    years, is_call = (
        (options["expiry"] - options["date"]).dt.total_days().to_numpy() / 365,
        options["is_call"].to_numpy(),
    )
    implied = implied_volatility(price, moneyness, years, is_call)
    deltas = black_scholes_delta(moneyness, years, np.where(np.isnan(implied), options["volatility"], implied), is_call)
    options = options.with_columns(delta=pl.Series(deltas, nan_to_null=True))
    exposure = pl.col("delta") * pl.col("notional") / pl.col("basis")
    is_known = exposure.is_not_null()
    options = options.with_columns(
        delta=pl.when(is_known).then("delta"),
        is_delta_estimated=pl.when(is_known).then(True),
        underlying=pl.when(is_known).then("written_on"),
        weight=pl.coalesce("weight", pl.when(is_known).then(0)),
        exposure=pl.coalesce(exposure, "weight"),
    )
    return pl.concat(
        [record.positions.filter(~is_open), options.select(record.positions.columns)], how="vertical_relaxed"
    )


def _volatilities(step: AnalysisContext, options: pl.DataFrame) -> pl.DataFrame:
    """Annual, for each `date` and `written_on` that the model covers."""
    days, symbols, wanted = step.calendar.days, step.market.symbols, options["written_on"].unique().to_list()
    closes: dict[date, date] = {day: days[max(0, bisect_right(days, day) - 1)] for day in options["date"].unique()}
    columns, by_close = [symbols.index(symbol) for symbol in wanted], dict[date, Floats]()
    models = StoredModels.load(step.read, sorted(set(closes.values())), has_themes=False)
    for month in models.by_month(symbols, step.days_per_year):
        variances = np.where(month.models.is_covered, month.models.variances, np.nan)[:, columns]
        by_close |= {
            day: np.sqrt(own * step.days_per_year[day]) for day, own in zip(month.days, variances, strict=True)
        }
    rows = [
        (day, symbol, volatility)
        for day, close in closes.items()
        if close in by_close
        for symbol, volatility in zip(wanted, by_close[close].tolist(), strict=True)
    ]
    return pl.DataFrame(rows, {"date": pl.Date, "written_on": pl.String, "volatility": pl.Float64}, orient="row")
