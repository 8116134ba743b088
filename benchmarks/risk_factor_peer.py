"""Compare the risk model with skfolio's `CharacteristicsFactorModel` on real markets.

    python -m benchmarks.risk_factor_peer DATA

DATA holds us/ and csi300/. Both models are updated at every close, and forecast the next day's variance of the same
portfolios. Each model's minimum-variance portfolio is formed of the same members at a month's first close, and is
traded at the next close. The peer runs as its guide sets it up, and with two setups tuned on US dates before 2018.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
from skfolio.containers import AssetPanel
from threadpoolctl import threadpool_limits

from benchmarks.risk import ANNUALISED, Built, set_table_style
from benchmarks.risk_books import Facts, month_books, read_facts, stored_months
from benchmarks.risk_characteristics import SETUPS, Setup, peer_inputs, peer_model
from eigenmart.flows.launch import run_night
from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.portfolios.backtest import walk_forward
from eigenmart.prices.panel import Panel
from eigenmart.risk.fit import daily_models
from eigenmart.tasks.market import Market
from eigenmart.tasks.stored_models import MonthModels
from eigenmart.warehouse.releases import current_release, open_release
from eigenmart.warehouse.store import Store

SETTINGS = """
[universes.us]
prices = '{data}/us/prices.parquet'
members = '{data}/us/sp500_membership.csv'
portfolios.strategies = ["equal", "min_variance"]

[universes.csi300]
prices = '{data}/csi300/prices.parquet'
members = '{data}/csi300/membership.csv'
portfolios.strategies = ["equal", "min_variance"]
"""
OURS = "Eigenmart"
# Neighbouring days' losses are correlated, so the standard errors treat each calendar month as one observation.
_MONTH = pl.col("date").dt.truncate("1mo")


@dataclass(frozen=True)
class Trial:
    """One pass of the models through a universe. `first_month` is the month of the first portfolios."""

    universe: str
    first_month: date
    periods: Mapping[str, tuple[date, date]]
    has_real_caps: bool = False


TRIALS = {
    "us": Trial(
        "us",
        date(2009, 12, 1),
        {"US 2010-2017": (date(2010, 1, 1), date(2017, 12, 31)), "US 2018-2024": (date(2018, 1, 1), date.max)},
    ),
    "caps": Trial("us", date(2021, 2, 1), {"US real caps 2021-2024": (date(2021, 3, 1), date.max)}, True),
    "csi300": Trial("csi300", date(2016, 1, 1), {"CSI 300 2016-2018": (date(2016, 2, 3), date.max)}),
}


class OnlinePeer:
    """Feeds the peer one day at a time, and keeps the CPU time that those updates take."""

    def __init__(self, inputs: AssetPanel, setup: Setup, first_row: int) -> None:
        # The inputs lack the panel's first day, which has no returns, so the panel's row r is their row r - 1.
        self.inputs = inputs
        self.model = peer_model(inputs, setup).fit(characteristics=inputs[: first_row - 1])
        self.seconds = 0.0

    def covariance_at(self, row: int) -> Floats:
        """Returns the forecast at the close of the panel's `row`, which must follow that of the last call."""
        started = time.process_time()
        self.model.partial_fit(characteristics=self.inputs[row - 1 : row])
        self.seconds += time.process_time() - started
        return self.model.return_distribution_.covariance


def min_variance_weights(covariance: Floats, is_member: Bools) -> Floats:
    weights = np.zeros(len(is_member))
    weights[is_member] = np.linalg.solve(covariance[np.ix_(is_member, is_member)], np.ones(is_member.sum()))
    return weights / weights.sum()


def book_variances(covariance: Floats, weights: Floats) -> Floats:
    """Returns the variance of each row of `weights`, or NaN if it holds a symbol that the peer does not cover."""
    is_uncovered = (weights[:, np.isnan(covariance.diagonal())] != 0).any(axis=1)
    return np.where(is_uncovered, np.nan, np.vecdot(weights @ np.nan_to_num(covariance), weights))


def month_forecasts(
    panel: Panel, month: MonthModels, peers: Mapping[str, OnlinePeer], facts: Facts
) -> tuple[pl.DataFrame, dict[str, Floats]]:
    """Returns each book's next-day returns with every model's forecast variance, and the minimum-variance weights."""
    rows, is_member = np.array([panel.row(day) for day in month.days]), month.is_fitted
    covariances = {name: [peer.covariance_at(row) for row in rows] for name, peer in peers.items()}
    optimised = {OURS: month.models[0].min_variance_weights(is_member)}
    optimised |= {name: min_variance_weights(daily[0], is_member) for name, daily in covariances.items()}

    books = {"equal weights": [is_member / is_member.sum()]}
    books |= month_books(panel, rows[0], is_member, is_member, facts)
    books |= {f"minimum variance of {name}": [weights] for name, weights in optimised.items()}
    weights = np.vstack(list(books.values()))
    columns = {
        "date": np.repeat(np.array(panel.days, "datetime64[D]")[rows + 1], len(weights)),
        "book": [name for name, held in books.items() for _ in held] * len(rows),
        "earned": (np.nan_to_num(panel.total_returns[rows + 1]) @ weights.T).ravel(),
        OURS: month.models.variance(weights[:, None]).T.ravel(),
    }
    for name, daily in covariances.items():
        columns[name] = np.concatenate([book_variances(covariance, weights) for covariance in daily])
    return pl.DataFrame(columns), optimised


def our_seconds(built: Built, months: Sequence[MonthModels]) -> tuple[float, float]:
    """Returns the CPU time that the models of all these days take, and the mean time of one night's fit.

    Eigenmart keeps no running state, so a night repeats the fit of its month.
    """
    panel, seconds = built.panel, []
    windows = dict(built.read("risk_models").select("date", "window_days").iter_rows())
    for month in months:
        start, length = panel.row(month.days[0]), windows[month.days[0]]
        window = panel.own_returns(start - length + 1, start)
        returns = np.vstack([window, panel.returns[start + 1 : start + len(month.days)]])
        started = time.process_time()
        daily_models(returns, length, month.is_fitted, closing_hours=panel.closing_hours)
        seconds.append(time.process_time() - started)
    return sum(seconds), float(np.mean(seconds))


def by_period(trial: Trial, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    for period, dates in trial.periods.items():
        yield rows.filter(pl.col("date").is_between(*dates)).with_columns(period=pl.lit(period))


def with_t_statistics(rows: pl.DataFrame, keys: list[str], loss: pl.Expr, **figures: pl.Expr) -> pl.DataFrame:
    """Returns `figures` by `keys` and model, with the t statistic of the model's `loss` less ours.

    A positive t favours Eigenmart.
    """
    monthly = rows.group_by(*keys, "model", _MONTH).agg(loss=loss.sum())
    gaps = monthly.join(monthly.filter(model=OURS), on=[*keys, "date"], suffix="_ours")
    gap = pl.col("loss") - pl.col("loss_ours")
    statistics = gaps.group_by(*keys, "model").agg(t=(gap.mean() / gap.std() * pl.len().sqrt()).fill_nan(None))
    table = rows.group_by(*keys, "model", maintain_order=True).agg(**figures)
    return table.join(statistics, on=[*keys, "model"], maintain_order="left")


def show_min_variance(trial: Trial, panel: Panel, targets: Mapping[str, dict[int, Floats]]) -> None:
    records = []
    for name, weights in targets.items():
        record = walk_forward(panel.total_returns, weights)
        columns = {"date": panel.days, "model": name, "earned": record.gross_return, "turnover": record.turnover}
        records.append(pl.DataFrame(columns))
    table = with_t_statistics(
        pl.concat(by_period(trial, pl.concat(records))),
        ["period"],
        pl.col("earned") ** 2,
        days=pl.len(),
        volatility=pl.col("earned").std() * ANNUALISED,
        yearly_turnover=pl.col("turnover").mean() * 252,
    )
    print(f"\nMinimum variance, before costs\n{table}")


def show_forecasts(trial: Trial, forecasts: pl.DataFrame) -> None:
    rows = forecasts.drop_nans().unpivot(index=["date", "book", "earned"], variable_name="model", value_name="variance")
    z_score = pl.col("earned") / pl.col("variance").sqrt()
    qlike = pl.col("variance").log() + z_score**2
    for period in by_period(trial, rows):
        table = with_t_statistics(period, ["book"], qlike, bias=z_score.std(), qlike=qlike.mean())
        wide = table.pivot("model", index="book").drop(f"t_{OURS}")
        print(f"\n{period['period'][0]}: next-day forecasts\n{wide}")
    print(f"\n{len(forecasts) - len(forecasts.drop_nans())} of {len(forecasts)} forecasts were left out as uncovered")


def compare(trial: Trial, built: Built, data: Path) -> None:
    panel, facts = built.panel, read_facts(data) if trial.universe == "us" else None
    stored = stored_months(built.store, built.universe, panel, trial.first_month.year)
    months = [month for month in stored if month.days[0] >= trial.first_month]
    peers = {
        name: OnlinePeer(
            peer_inputs(panel, data, facts, setup, trial.has_real_caps), setup, panel.row(months[0].days[0])
        )
        for name, setup in SETUPS.items()
    }
    forecasts, targets = [], {name: {} for name in (OURS, *peers)}
    for month in months:
        rows, optimised = month_forecasts(panel, month, peers, facts or Facts())
        forecasts.append(rows)
        for name, weights in optimised.items():
            targets[name][panel.row(month.days[0])] = weights
    show_min_variance(trial, panel, targets)
    show_forecasts(trial, pl.concat(forecasts))

    n_days = sum(len(month.days) for month in months)
    seconds = {OURS: our_seconds(built, months)}
    seconds |= {name: (peer.seconds, peer.seconds / n_days) for name, peer in peers.items()}
    for name, (whole, nightly) in seconds.items():
        print(f"CPU time of {name}: {whole:.1f} s for {n_days} daily models, {1000 * nightly:.0f} ms for one more day")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--home", type=Path, help="keep the warehouse here, and reuse one that is there")
    parser.add_argument("--only", choices=TRIALS, help="run only this comparison")
    arguments = parser.parse_args()
    set_table_style(width=300)

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, threadpool_limits(1):
        home = arguments.home or Path(scratch)
        if not current_release(home):
            home.mkdir(parents=True, exist_ok=True)
            (home / "eigenmart.toml").write_text(SETTINGS.format(data=arguments.data.resolve()), encoding="utf-8")
            run_night(home, None)
        with open_release(home) as connection:
            store = Store(connection, run_id=0)
            for trial in [TRIALS[arguments.only]] if arguments.only else TRIALS.values():
                compare(trial, Built(store, trial.universe, Market(store, trial.universe).panel(0)), arguments.data)


if __name__ == "__main__":
    main()
