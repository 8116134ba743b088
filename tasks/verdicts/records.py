"""The means of the daily ICs and spreads, over the whole record and by year."""

import math
from typing import Any

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.signals.scoring import MIN_SYMBOLS
from eigenmart.signals.significance import Mean, is_too_short, overlapping_mean, verdict
from eigenmart.signals.spreads import Earnings, SpreadDays, caveat, earnings, with_closing_trades
from eigenmart.tasks.context import AnalysisContext
from eigenmart.words import some

_NO_MEAN = Mean(math.nan, math.nan, math.nan)
_NO_EARNINGS = Earnings._make([math.nan] * len(Earnings._fields))


def summary_rows(step: AnalysisContext, built_in: list[str]) -> dict[str, pl.DataFrame]:
    """Returns the rows of each table, or nothing if no signal has been judged."""
    n_tests = (len(built_in) + len(step.read("signal_trials"))) * len(step.settings.features.horizons)
    cost_bps = step.settings.portfolios.cost_bps
    calendar = pl.DataFrame(list(step.days_per_year.items()), ["date", "days_per_year"], orient="row").sort("date")
    scored = step.read("signal_ic")
    by_record = scored.partition_by("signal", "horizon_days", as_dict=True)
    summary, years = [], []
    for judged in step.query("signals/judged").iter_rows(named=True):
        name, horizon = judged["signal"], judged["horizon_days"]
        days = _record(calendar, by_record.get((name, horizon), scored.clear()), judged)
        figures = _figures(days, horizon, cost_bps)
        judgement = _judgement(figures, n_tests)
        if judgement["verdict"] == "too short" and not is_too_short(_n_days_spanned(step, judged), horizon):
            judgement["verdict"] = "too sparse"
        summary.append(judged | figures | judgement | {"is_built_in": name in built_in})
        for year, first, n_days in zip(*np.unique(days["year"], return_index=True, return_counts=True), strict=True):
            in_year = {column: values[first : first + n_days] for column, values in days.items()}
            years.append(judged | _figures(in_year, horizon, cost_bps) | {"year": int(year)})
    _note_sparse_signals(step, summary)
    tables = {"signal_summary": summary, "signal_years": years}
    return {
        table: pl.DataFrame(rows, infer_schema_length=None).fill_nan(None) for table, rows in tables.items() if rows
    }


def _n_days_spanned(step: AnalysisContext, judged: dict[str, Any]) -> int:
    """Counts the trading days from the first to the last on which any member had both a value and a return."""
    keys = {key: judged[key] for key in ("signal", "horizon_days")}
    thin_days = step.read("signal_exclusions", ["date"], reason="too few symbols", **keys)["date"]
    days = [day for day in (*thin_days, judged["first_date"], judged["last_date"]) if day]
    return step.calendar.position(max(days)) - step.calendar.position(min(days)) + 1 if days else 0


def _note_sparse_signals(step: AnalysisContext, summary: list[dict[str, Any]]) -> None:
    if names := sorted({row["signal"] for row in summary if row["verdict"] == "too sparse" and not row["is_built_in"]}):
        step.note(
            f"These signals are too sparse to judge: {some(names)}. Their records are long enough, but too few days "
            f"have values for {MIN_SYMBOLS} members that are not all the same. If null means no event, write 0 instead."
        )


def _record(calendar: pl.DataFrame, scored: pl.DataFrame, judged: dict[str, Any]) -> dict[str, Floats]:
    """Returns every trading day from the first with values to the last. Those with no IC have NaN."""
    days = calendar.filter(pl.col("date").is_between(judged["first_date"], judged["last_date"]))
    days = days.join(scored, on="date", how="left", maintain_order="left")
    record = {name: days[name].to_numpy() for name in ("ic", "n_symbols", "spread", "market_return")}
    return record | {
        "turnover": with_closing_trades(days["turnover"].to_numpy(), judged["horizon_days"]),
        "periods_per_year": days["days_per_year"].to_numpy() / judged["horizon_days"],
        "year": days["date"].dt.year().to_numpy(),
    }


def _figures(days: dict[str, Floats], horizon: int, cost_bps: float) -> dict[str, Any]:
    ics = days["ic"][np.isfinite(days["ic"])]
    mean = overlapping_mean(ics, horizon) if len(ics) else _NO_MEAN
    spread_days = SpreadDays._make(days[name] for name in SpreadDays._fields)
    earned = earnings(spread_days, horizon, cost_bps) if len(days["ic"]) else _NO_EARNINGS
    return earned._asdict() | {
        "n_days": len(ics),
        "n_idle_days": len(days["ic"]) - len(ics),
        "n_rows": int(np.nansum(days["n_symbols"])),
        "mean_ic": mean.value,
        "ic_error": mean.error,
        "p_value": mean.p_value,
    }


def _judgement(figures: dict[str, Any], n_tests: int) -> dict[str, Any]:
    adjusted_p_value = float(np.minimum(figures["p_value"] * n_tests, 1))
    is_always_flat = figures["n_idle_days"] and not figures["n_days"]
    found = "no variation" if is_always_flat else verdict(figures["mean_ic"], adjusted_p_value)
    return {
        "verdict": found,
        "caveat": caveat(found, Earnings._make(figures[name] for name in Earnings._fields), n_tests),
        "t_statistic": float(figures["mean_ic"] / np.maximum(figures["ic_error"], 1e-12)),
        "n_tests": n_tests,
        "adjusted_p_value": adjusted_p_value,
    }
