"""What cash earns on each trading day. It runs every night, since a file of rates may have been edited."""

from datetime import date
from pathlib import Path

import polars as pl

from eigenmart.errors import UserError
from eigenmart.numerics.arrays import Floats
from eigenmart.portfolios.cash import why_not_cash, yearly_rates_on
from eigenmart.prices.exchanges import longest_closure
from eigenmart.prices.spelling import nearest, speller
from eigenmart.readers.cash_rates import read_cash_rates
from eigenmart.readers.records import Listener, ignore
from eigenmart.readers.refusals import failing_alone
from eigenmart.settings.cash import USE_A_FUND_OR_A_FILE
from eigenmart.settings.universe import UniverseSettings
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.step import Step
from eigenmart.words import count


def write_cash_rates(step: AnalysisContext) -> None:
    settings, stored = step.settings.portfolios, step.read("cash_rates", ["date", "rate"])
    if not settings.cash_rate:
        step.write("cash_rates", [])
        return
    days = pl.DataFrame({"date": step.calendar.days})
    try:
        rows = days.with_columns(rate=_daily_rates(step))
    except UserError as error:
        # One bad download must not take the interest out of all history, unless the rates are of other settings.
        rows = days.join(stored.clear() if step.own_causes else stored, on="date", how="left", maintain_order="left")
        step.warn(f"cash_rate gives no new rates. {error}")
    step.write("cash_rates", rows)

    compared = rows.join(stored, on="date", suffix="_before")
    revised = compared.filter(pl.col("rate").ne_missing(pl.col("rate_before")))["date"].min()
    if isinstance(revised, date) and not step.own_causes and (settings.cash_file or revised < step.since):
        step.found_causes["cash rates"] = revised
    _note_unknown_days(step, rows)


def read_cash_file(home: Path, file: str, settings: UniverseSettings, describe: Listener = ignore) -> pl.DataFrame:
    with failing_alone(file, "date and rate"):
        return read_cash_rates(
            home / file,
            date_order=settings.date_order,
            columns=settings.portfolios.cash_rate_columns,
            unit=settings.portfolios.cash_rate_unit,
            describe=describe,
        )


def require_prices(symbol: str, priced: list[str]) -> None:
    if symbol not in priced:
        raise UserError(
            f"{symbol} has no prices. The nearest symbol that has is {nearest(symbol, priced)}. Correct it, or add its "
            "file to `prices`. A file of rates is named with its ending, such as .csv."
        )


def require_cash_like(symbol: str, daily_returns: Floats) -> None:
    if reason := why_not_cash(daily_returns):
        raise UserError(f"{symbol} cannot stand for cash: {reason}. {USE_A_FUND_OR_A_FILE}.")


def _daily_rates(step: AnalysisContext) -> pl.Series:
    settings, days = step.settings.portfolios, step.calendar.days
    if settings.cash_symbol:
        return _returns_of(step, step.latest_ticker(speller(step.market.symbols)(settings.cash_symbol)))
    years = pl.Series([step.days_per_year[day] for day in days])
    if settings.cash_file:
        return yearly_rates_on(days, read_cash_file(step.home, settings.cash_file, step.settings)) / years
    return pl.Series([settings.cash_rate] * len(days), dtype=pl.Float64) / years


def _returns_of(step: AnalysisContext, symbol: str) -> pl.Series:
    require_prices(symbol, step.market.symbols)
    if currency := step.foreign_currencies[step.market.symbols.index(symbol)]:
        raise UserError(
            f"{symbol} cannot stand for cash: it is in {currency}, and the universe is in {step.currency}. Name a fund "
            f"of bills in {step.currency}, or a file of its rates."
        )
    time_zone = step.read("symbols", symbol=symbol)["time_zone"].item()
    returns = step.query("cash_returns", symbol=symbol, longest_closure=longest_closure(time_zone))["rate"]
    require_cash_like(symbol, returns.to_numpy())
    return returns


def _note_unknown_days(step: AnalysisContext, rows: pl.DataFrame) -> None:
    # Nothing is held before the first close, so the first day needs no rate.
    if unknown := rows.slice(1).filter(pl.col("rate").is_null())["date"].to_list():
        step.note(
            f"{step.settings.portfolios.cash_rate} gives no cash rate for {count(len(unknown), 'trading day')}, the "
            f"first on {unknown[0]} and the last on {unknown[-1]}. Sharpe ratios leave those days out, and the "
            "backtests book no interest on them."
        )


CASH_RATES = Step(
    name="cash_rates",
    work=write_cash_rates,
    settings=(
        "date_order",
        *(f"portfolios.cash_{name}" for name in ("file", "rate", "rate_columns", "rate_unit", "symbol")),
    ),
    reads=("prices", "renames", "symbols", "trading_days", "trading_weeks", "universes.currency"),
    writes=("cash_rates",),
    reads_files=True,
    is_wanted=lambda settings: bool(settings.portfolios.cash_rate),
)
