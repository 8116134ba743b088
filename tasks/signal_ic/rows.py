"""Some days of some signals, judged and as rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats, Ints
from eigenmart.numerics.long_form import long_rows, with_keys
from eigenmart.prices.panel import Panel
from eigenmart.signals.scoring import MIN_SYMBOLS, Outcomes, Sorts
from eigenmart.tasks.context import RowsByTable

DELAYS = (1, 2, 5, 10, 21)


@dataclass(frozen=True)
class Members:
    """The part of a panel that judging needs."""

    days: list[date]
    closes: Floats  # the levels that were observed
    histories: Ints
    is_member: Bools

    @classmethod
    def of(cls, panel: Panel, columns: Ints) -> "Members":
        def own(cells: np.ndarray) -> np.ndarray:
            return cells.take(columns, axis=1)

        histories = own(panel.starts_history).cumsum(axis=0, dtype=np.int32)
        is_member = own(panel.is_member & ~panel.is_gone)
        return cls(panel.days, own(np.where(panel.is_observed, panel.levels, np.nan)), histories, is_member)

    def outcomes(self, delay: int, n_days: int) -> Outcomes:
        return Outcomes.of(self.closes, self.histories, self.is_member, delay, n_days)


def ic_rows(
    members: Members, values: dict[str, Floats], horizons: list[int], n_quantiles: int, delays: Sequence[int] = DELAYS
) -> RowsByTable:
    """Those of the first days lack the turnover since earlier ones, and are for the write to pass over."""
    sorts = [Sorts(own, members.is_member, n_quantiles) for own in values.values()]
    is_judged = np.tile(np.count_nonzero(members.is_member, axis=1) >= MIN_SYMBOLS, len(sorts))
    days, rows = pl.Series(members.days, dtype=pl.Date), RowsByTable()
    spans = {(1, horizon) for horizon in horizons} | {(delay, 1) for delay in delays}
    for delay, n_days in sorted(spans) if sorts else ():
        outcomes, dates = members.outcomes(delay, n_days), {"signal_date": days, "date": days.shift(-delay - n_days)}
        ics, sizes = map(np.array, zip(*(own.ic(outcomes) for own in sorts), strict=True))
        daily, tables = long_rows({"signal": list(values)}, dates, ic=ics, n_symbols=sizes), {}
        if n_days == 1 and delay in delays:
            tables["signal_delays"] = with_keys(daily.drop_nans("ic"), delay_days=delay)
        if delay == 1 and n_days in horizons:
            reasons = [own.left_out(outcomes, *figures) for own, *figures in zip(sorts, ics, sizes, strict=True)]
            counts = np.vstack([np.column_stack(list(own.values())) for own in reasons]) * is_judged[:, None]
            tables["signal_exclusions"] = _by_part(daily, {"reason": list(reasons[0])}, counts).drop_nulls("date")
            tables["signal_ic"], tables["signal_quantiles"] = _quantile_rows(daily, sorts, outcomes, n_days)
        for table, frame in tables.items():
            rows.setdefault(table, []).append(with_keys(frame, horizon_days=n_days))
    return rows


def _quantile_rows(
    daily: pl.DataFrame, sorts: list[Sorts], outcomes: Outcomes, horizon: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The days that have an IC, with their spreads and turnover; and their quantiles."""
    all_means, all_sizes = zip(*(own.quantile_returns(outcomes) for own in sorts), strict=True)
    daily = daily.with_columns(
        spread=np.concatenate([own.spreads(returns) for own, returns in zip(sorts, all_means, strict=True)]),
        turnover=np.concatenate([own.turnover(horizon) for own in sorts]),
        market_return=np.tile(outcomes.market_returns, len(sorts)),
    )
    means, sizes = np.vstack(all_means), np.vstack(all_sizes) * daily["ic"].is_not_nan().to_numpy()[:, None]
    overall = np.vecdot(np.nan_to_num(means), sizes) / sizes.sum(axis=1).clip(min=1)
    returns = {"mean_return": means, "excess_return": means - overall[:, None]}
    return daily.drop_nans("ic"), _by_part(daily, {"quantile": np.arange(means.shape[1]) + 1}, sizes, **returns)


def _by_part(daily: pl.DataFrame, parts: dict[str, object], sizes: Ints, **figures: Floats) -> pl.DataFrame:
    """A row for each part of each day's members that has any."""
    rows = long_rows(daily.select("signal", "date").to_dict(), parts, n_symbols=sizes.astype(float), **figures)
    return rows.filter(pl.col("n_symbols") > 0)
