"""The means of the daily ICs and spreads, over the whole record and by year."""

import math

import polars as pl

from eigenmart.signals.significance import overlapping_mean, verdict
from eigenmart.tasks.context import AnalysisContext

_KEY = ["signal", "horizon_days"]
# A long and a short side, each of which is sold and bought.
_TRADED_PER_TURNOVER = 4


def summary_rows(step: AnalysisContext, built_in: list[str]) -> dict[str, pl.DataFrame]:
    """By table. Empty if nothing has been judged."""
    if (judged := step.query("signals/judged")).is_empty():
        return {}
    years = pl.DataFrame(list(step.days_per_year.items()), ["date", "days_per_year"], orient="row")
    periods = pl.col("days_per_year") / pl.col("horizon_days")
    cost = _TRADED_PER_TURNOVER * step.settings.portfolios.cost_bps / 10_000 * pl.col("turnover")
    daily = step.read("signal_ic").join(years, on="date", maintain_order="left")
    daily = daily.with_columns(
        spread=pl.col("spread") * periods,
        net_spread=(pl.col("ic").mean().over(_KEY).sign() * pl.col("spread") - cost) * periods,
        year=pl.col("date").dt.year(),
    )
    n_tests = (len(built_in) + len(step.read("signal_trials"))) * len(step.settings.features.horizons)
    whole = judged.join(_means(daily, _KEY), on=_KEY, how="left").with_columns(
        pl.col("n_days", "n_rows").fill_null(0),
        is_built_in=pl.col("signal").is_in(built_in),
        t_statistic=pl.col("mean_ic") / pl.col("ic_error").clip(1e-12),
        n_tests=n_tests,
        adjusted_p_value=(pl.col("p_value") * n_tests).clip(0, 1),
    )
    verdicts = [verdict(*row) for row in whole.select("mean_ic", "adjusted_p_value").fill_null(math.nan).iter_rows()]
    return {
        "signal_summary": whole.with_columns(verdict=pl.Series(verdicts)),
        "signal_years": _means(daily, [*_KEY, "year"]),
    }


def _means(daily: pl.DataFrame, key: list[str]) -> pl.DataFrame:
    groups = daily.group_by(key).agg(
        "ic",
        pl.mean("spread", "turnover", "net_spread"),
        n_days=pl.len(),
        n_rows=pl.col("n_symbols").cast(pl.Int64).sum(),
    )
    means = [overlapping_mean(ic.to_numpy(), h) for ic, h in zip(groups["ic"], groups["horizon_days"], strict=True)]
    columns = dict.fromkeys(("mean_ic", "ic_error", "p_value"), pl.Float64)
    return groups.drop("ic").hstack(pl.DataFrame(means, columns, orient="row").fill_nan(None))
