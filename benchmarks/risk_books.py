"""The long-short and tracking books that the risk model is graded on. Each is formed anew at a month's start."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Bools, Floats
from eigenmart.prices.panel import Panel
from eigenmart.risk.measures import daily_volatility, tail_losses
from eigenmart.risk.styles import liquidity
from eigenmart.tasks.stored_models import MonthModels, StoredModels
from eigenmart.warehouse.store import Scope, Store

CLOSE_PAIRS = (("V", "MA"), ("DHI", "LEN"), ("LRCX", "AMAT"), ("DAL", "UAL"), ("HD", "LOW"), ("MLM", "VMC"))
# Until the two classes were parted in April 2014, the source gives both the same returns.
_TWO_GOOGLES = date(2014, 5, 1)
# The source gives each class the market value of the whole company.
_SECOND_CLASSES = ("GOOG", "FOX", "NWS")
_N_RANDOM = 10


@dataclass(frozen=True)
class Facts:
    sectors: Mapping[str, str] = field(default_factory=dict)
    industries: Mapping[str, str] = field(default_factory=dict)
    market_values: Mapping[date, Mapping[str, float]] = field(default_factory=dict)


def read_facts(data: Path) -> Facts:
    labels = pl.read_csv(data / "us/sp500_constituents_2024-03.csv")
    values = pl.read_parquet(data / "us/as_traded_2021_2024.parquet").drop_nulls("market_cap")
    return Facts(
        sectors=dict(labels.select("Symbol", "GICS Sector").iter_rows()),
        industries=dict(labels.select("Symbol", "GICS Sub-Industry").iter_rows()),
        market_values={day: dict(own.select("symbol", "market_cap").rows()) for (day,), own in values.group_by("date")},
    )


def stored_months(store: Store, universe: str, panel: Panel, first_year: int) -> Iterator[MonthModels]:
    """Up to the day before the last."""

    def read(table: str, columns: Sequence[str] = (), *, since: date, until: date, **where: object) -> pl.DataFrame:
        return store.read(table, Scope(universe, since, until, where), columns)

    days_per_year = dict(store.read("trading_weeks", Scope(universe), ["date", "days_per_year"]).iter_rows())
    for year, days in groupby(panel.days[:-1], lambda day: day.year):
        if year >= first_year:
            yield from StoredModels.load(read, list(days)).by_month(panel.symbols, days_per_year)


def graded(panel: Panel, months: Iterable[MonthModels], facts: Facts) -> pl.DataFrame:
    """Each book's return on each next day, as `name`, `date`, `z_score` and `is_breach` at 99%."""
    frames = []
    for month in months:
        rows = np.array([panel.row(day) for day in month.days])
        for name, books in month_books(panel, rows[0], month.is_fitted, month.models.is_covered[0], facts).items():
            weights = np.array(books)[:, None]
            earned = np.vecdot(weights, np.nan_to_num(panel.total_returns[rows + 1]))
            figures = {
                "date": np.tile(np.array(panel.days, "datetime64[D]")[rows + 1], len(books)),
                "z_score": (earned / daily_volatility(month.models, weights)).ravel(),
                "is_breach": (earned < -tail_losses(month.models, weights, 0.99)[0]).ravel(),
            }
            frames.append(pl.DataFrame(figures).with_columns(name=pl.lit(name)))
    return pl.concat(frames).drop_nans()


def month_books(panel: Panel, row: int, is_member: Bools, is_covered: Bools, facts: Facts) -> dict[str, list[Floats]]:
    symbols, levels, day = np.array(panel.symbols), panel.levels, panel.days[row]
    covered, random = set(symbols[is_covered]), np.random.default_rng(row)
    sectors, industries = (np.array([own.get(s, "") for s in symbols]) for own in (facts.sectors, facts.industries))

    def held(sizes: Floats | Bools) -> Floats:
        return sizes / sizes.sum()

    def sorted_by(measure: Floats, share: float = 0.2) -> list[Floats]:
        low, high = np.nanquantile(measure[is_member], [share, 1 - share])
        return [held(is_member & (measure >= high)) - held(is_member & (measure <= low))]

    books: dict[str, list[Floats]] = defaultdict(list)
    books["momentum, 12 months less the last"] = sorted_by(levels[row - 21] / levels[row - 252])
    books["momentum, 6 months, tenths"] = sorted_by(levels[row] / levels[row - 126], 0.1)
    books["reversal, 21 days"] = sorted_by(levels[row] / levels[row - 21])
    books["dollar volume"] = sorted_by(liquidity(panel.dollar_volumes[: row + 1]))
    books["random long-short"] = list(random.standard_normal((_N_RANDOM, len(symbols))) * is_member)
    draws = (random.choice(np.flatnonzero(is_member), 20, replace=False) for _ in range(_N_RANDOM))
    books["random long, 20 names"] = [held(np.bincount(drawn, minlength=len(symbols))) for drawn in draws]
    for industry in sorted(set(industries[is_member]) - {""}):
        if (is_in := is_member & (industries == industry)).sum() >= 3:
            books["each sub-industry against the market"].append(held(is_in) - held(is_member))
    pairs = {"close pairs": CLOSE_PAIRS, "GOOG against GOOGL": [("GOOG", "GOOGL")] * (day >= _TWO_GOOGLES)}
    for name, own in pairs.items():
        for long, short in (pair for pair in own if covered.issuperset(pair)):
            books[name].append(held(symbols == long) - held(symbols == short))

    trackers = {"equal weights against RSP": is_member.astype(float)}
    if values := facts.market_values.get(day):
        sizes = np.array([values.get(s, 0) * (s not in _SECOND_CLASSES) for s in symbols]) * is_member
        trackers |= {
            "market values against SPY": sizes,
            "Energy's market values against XLE": sizes * (sectors == "Energy"),
        }
    for name, sizes in trackers.items():
        if (fund := name.split()[-1]) in covered:
            books[name] = [held(sizes) - held(symbols == fund)]
    return books
