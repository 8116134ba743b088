"""Cleans and writes `prices`, `data_issues` and `price_scales`.

A symbol whose past stands gets its new bars appended. Any other is cleaned from its first bar and compared
with what is stored. Both ways give the same rows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from eigenmart.arrays import Floats
from eigenmart.bars import JITTER, Bars, Days, source_returns
from eigenmart.cleaning import SPLIT_REACH, STALE_RUN, Cleaned, clean, known_volume, return_index
from eigenmart.revisions import common_rows, is_same, rounding_error, settle
from tasks.ingest.changes import Changes
from tasks.ingest.frames import Columns, by_symbol, to_bars, to_frame
from tasks.ingest.overrides import Overrides
from tasks.ingest.universe import Universe
from tasks.step import Step

BATCH_BARS = 1_000_000
# The stored days that an appended bar's verdict can depend on.
_CONTEXT = 2 * SPLIT_REACH.item()
_ISSUE_COLUMNS = ["symbol", "date", "kind", "detail", "is_excluded"]


@dataclass
class _Batch:
    prices: dict[str, Columns] = field(default_factory=dict)
    issues: list[tuple[str, date, str, str, bool]] = field(default_factory=list)


class PriceWriter:
    def __init__(self, step: Step, universe: Universe, changes: Changes, stored_until: date) -> None:
        self._step, self._universe, self._changes = step, universe, changes
        self._stored_until = stored_until
        self._stored_symbols = set(step.read("symbols", ["symbol"])["symbol"])
        self._scales: dict[str, float] = dict(step.read("price_scales").iter_rows())
        self._overrides = Overrides(step, universe)
        self.lost: dict[str, Days] = {}  # the stored days that each symbol no longer has

    def write(self, unchanged: set[str]) -> None:
        """`unchanged` are the symbols whose stored bars, and the calendar under them, still stand."""
        bars = self._universe.bars
        done = self._append(unchanged - self._overrides.symbols)
        rest = sorted(bars.keys() - done)
        for symbols in _batches(rest, bars):
            self._rewrite(symbols)
            done.update(symbols)
            self._step.show_progress(len(done), len(bars))
        if gone := sorted(self._stored_symbols - bars.keys()):
            days = self._step.read("prices", ["symbol", "date"], symbol=gone)
            self.lost |= {symbol: own["date"] for symbol, own in by_symbol(days.to_dict()).items()}
            self._changes.add("symbols", min(self.lost[symbol][0] for symbol in gone).item())
            self._write(_Batch(), gone)
        self._overrides.write()
        scales = [(symbol, scale) for symbol, scale in self._scales.items() if symbol in bars]
        self._step.write("price_scales", pl.DataFrame(scales, schema=["symbol", "scale"], orient="row"))

    def _append(self, symbols: set[str]) -> set[str]:
        """Return those that are now up to date."""
        last_stored = np.datetime64(self._stored_until)
        grown = sorted(symbol for symbol in symbols if self._universe.bars[symbol].date[-1] > last_stored)
        done = symbols.difference(grown)
        if not grown:
            return done
        since = self._stored_until - _CONTEXT
        columns = ["symbol", "date", "source_return", "is_observed", "return_index"]
        context = by_symbol(self._step.read("prices", columns, since=since).to_dict())
        tails = {symbol: self._universe.bars[symbol].between(since, None) for symbol in grown}
        ready = [s for s in grown if s in context and _can_continue(tails[s], context[s], last_stored)]
        for some in _batches(ready, tails):
            batch = _Batch()
            for symbol in some:
                bars, stored = tails[symbol], context[symbol]
                n_stored = len(stored["date"])
                returns = np.append(stored["source_return"], source_returns(bars)[n_stored:])
                self._add(batch, symbol, bars, returns, {}, n_stored, stored["return_index"][-1])
            self._write(batch, some, since=self._stored_until + timedelta(days=1))
        return done.union(ready)

    def _rewrite(self, symbols: list[str]) -> None:
        known = sorted(self._stored_symbols.intersection(symbols))
        history = by_symbol(self._step.read("prices", symbol=known).to_dict()) if known else {}
        batch = _Batch()
        for symbol in symbols:
            bars, stored = self._universe.bars[symbol], history.get(symbol)
            stored_bars = to_bars(stored) if stored else None
            returns = source_returns(bars)
            if stored and stored_bars:
                bars, returns = settle(bars, returns, stored_bars, stored["source_return"])
                self.lost[symbol] = np.setdiff1d(stored_bars.quoted_days, bars.date, assume_unique=True)
            self._add(batch, symbol, bars, returns, self._overrides.corrections(symbol, bars, stored_bars))
            day = _first_change(batch.prices[symbol], stored, symbol in self._universe.roster.studied)
            if day <= self._stored_until:
                cause = "overrides" if symbol in self._overrides.edited_symbols else "corrected prices"
                self._changes.add(cause if stored else "symbols", day)
        self._write(batch, symbols)

    def _add(
        self,
        batch: _Batch,
        symbol: str,
        bars: Bars,
        returns: Floats,
        corrections: dict[int, float],
        first_row: int = 0,
        level: float | None = None,
    ) -> None:
        """Clean the bars, and add those from `first_row` on. `level` is the index on the bar before it."""
        large_move = self._step.settings.quality.large_move
        volume = known_volume(self._universe.bars[symbol])[-len(bars) :]
        days, splits = self._universe.trading_days, self._overrides.splits(symbol, bars)
        cleaned = clean(replace(bars, volume=volume), returns, days, corrections, large_move, splits)
        index = return_index(cleaned, first_row, level)
        columns = vars(bars) | {
            "source_return": returns,
            "is_observed": cleaned.is_observed,
            "total_return": cleaned.total_return,
            "spans_gap": cleaned.spans_gap,
        }
        rows = {name: values[first_row:] for name, values in columns.items() if name != "adj_close"}
        batch.prices[symbol] = rows | {"return_index": index}
        for row, kind, detail, is_excluded in cleaned.issues:
            if row >= first_row:
                batch.issues.append((symbol, bars.date[row].item(), kind, detail, is_excluded))
        scale = _last_adjusted_close(bars, cleaned, corrections) / index[-1]
        if not math.isclose(scale, self._scales.get(symbol) or 0, rel_tol=2 * JITTER):
            self._scales[symbol] = scale

    def _write(self, batch: _Batch, symbols: list[str], since: date | None = None) -> None:
        issues = pl.DataFrame(batch.issues, schema=_ISSUE_COLUMNS, orient="row")
        self._step.write("prices", to_frame(batch.prices), since=since, symbol=symbols)
        self._step.write("data_issues", issues, since=since, symbol=symbols)


def _batches(symbols: list[str], bars: dict[str, Bars]) -> Iterator[list[str]]:
    batch: list[str] = []
    n_bars = 0
    for symbol in symbols:
        batch.append(symbol)
        n_bars += len(bars[symbol])
        if n_bars >= BATCH_BARS or symbol == symbols[-1]:
            yield batch
            batch, n_bars = [], 0


def _can_continue(tail: Bars, stored: Columns, last_stored: np.datetime64) -> bool:
    """Whether the context holds all that cleaning needs: enough recent good bars, and no split in reach."""
    is_recent = stored["date"] >= last_stored - SPLIT_REACH
    return bool((stored["is_observed"] & is_recent).sum() > STALE_RUN and np.isnan(tail.split).all())


def _last_adjusted_close(bars: Bars, cleaned: Cleaned, corrections: dict[int, float]) -> float:
    observed = np.flatnonzero(cleaned.is_observed)
    if not len(observed):
        return np.nan
    row = bars.last_priced_row(observed[-1])
    close = bars.adj_close[row] if 0 < bars.adj_close[row] < np.inf else bars.close[row]
    return float(close * corrections.get(int(observed[-1]), 1))


def _first_change(rows: Columns, stored: Columns | None, is_studied: bool) -> date:
    """The first day on which the analyses would see something else; `date.max` if there is none."""
    days = rows["date"]
    if stored:
        _, new, old = np.intersect1d(days, stored["date"], assume_unique=True, return_indices=True)
        is_unchanged = is_same(1 + rows["total_return"][new], 1 + stored["total_return"][old], 1e-12)
        for name in ("is_observed", "spans_gap"):
            is_unchanged &= rows[name][new] == stored[name][old]
        changed = [np.setxor1d(days, stored["date"], assume_unique=True), days[new[~is_unchanged]]]
        if is_studied:
            changed.append(_days_with_other_range(to_bars(rows), to_bars(stored)))
        days = np.concatenate(changed)
    day: date = days.min().item() if len(days) else date.max
    return day


def _days_with_other_range(bars: Bars, stored: Bars) -> np.ndarray:
    """Indicators see high and low as multiples of the close, which a rescaling moves only by its rounding."""
    new, old = common_rows(bars, stored)
    now, before = bars[new], stored[old]
    rounding = rounding_error(now.close) + rounding_error(before.close)
    allowance = JITTER + np.where(is_same(now.close, before.close), 0, 2 * rounding)
    is_unchanged = np.ones(len(now), dtype=bool)
    for price, price_before in ((now.high, before.high), (now.low, before.low)):
        is_unchanged &= is_same(price / now.close, price_before / before.close, allowance)
    return now.date[~is_unchanged]
