"""Cleans and writes `prices`, `data_issues` and `price_scales`.

If the source has not changed a symbol's stored bars, its new ones are appended. Otherwise it is cleaned from its
first bar and compared with what is stored. Both ways give the same rows.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.windows import carry_forward
from eigenmart.prices.bars import JITTER, UNKNOWN_TURNOVER, Bars, Days, source_returns
from eigenmart.prices.cleaning import STALE_RUN, Cleaned, clean, known_volume, needs_history, return_index
from eigenmart.prices.dividends import needs_market
from eigenmart.prices.market_moves import MarketMoves
from eigenmart.prices.revisions import settle, settle_traded_values
from eigenmart.prices.splits import SPLIT_REACH
from eigenmart.tasks.changes import CLOSES
from eigenmart.tasks.ingest.columns import Columns, by_symbol, to_bars, to_frame
from eigenmart.tasks.ingest.comparison import first_change, first_other_close
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.inputs import Inputs
from eigenmart.tasks.ingest.overrides import Overrides
from eigenmart.tasks.ingest.rates import Conversion

BATCH_BARS = 1_000_000
# Cleaning an appended bar can depend on the stored bars this far back.
_CONTEXT = 2 * SPLIT_REACH.item()
_NOT_STORED = ("adj_close", "turnover")
_ISSUE_COLUMNS = ["symbol", "date", "kind", "detail", "is_excluded"]


@dataclass
class _Batch:
    prices: dict[str, Columns] = field(default_factory=dict)
    issues: list[tuple[str, date, str, str, bool]] = field(default_factory=list)

    def issue_rows(self) -> pl.DataFrame:
        return pl.DataFrame(self.issues, schema=_ISSUE_COLUMNS, orient="row")


class PriceWriter:
    def __init__(
        self,
        step: IngestContext,
        inputs: Inputs,
        conversion: Conversion,
        stored_until: date,
        cause_of_revision: Callable[[str], str],
    ) -> None:
        self._step, self._inputs, self._cause_of_revision = step, inputs, cause_of_revision
        self._conversion, self._stored_until = conversion, stored_until
        self._stored_symbols = set(step.read("symbols", ["symbol"])["symbol"])
        self._scales: dict[str, float] = dict(step.read("price_scales").iter_rows())
        self._overrides, self._market = Overrides(step, inputs), MarketMoves(inputs.bars, inputs.trading_days)
        self.lost: dict[str, Days] = {}  # the stored days that each symbol no longer has

    def write(self, unchanged: set[str]) -> None:
        """`unchanged` are the symbols whose stored bars need no second look."""
        bars = self._inputs.bars
        if unchanged != bars.keys() | self._stored_symbols:
            unchanged = {symbol for symbol in unchanged if not needs_market(bars[symbol])}
        done = self._append(unchanged - self._overrides.symbols)
        rest = sorted(bars.keys() - done)
        for symbols in _batches(rest, bars):
            self._rewrite(symbols)
            done.update(symbols)
            self._step.show_progress(len(done), len(bars))
        if gone := sorted(self._stored_symbols - bars.keys()):
            days = self._step.read("prices", ["symbol", "date"], symbol=gone)
            self.lost |= {symbol: own["date"] for symbol, own in by_symbol(days.to_dict()).items()}
            self._step.changes.add("prices", "symbols", min(self.lost[symbol][0] for symbol in gone).item())
            self._write(_Batch(), gone)
        self._overrides.write()
        scales = [(symbol, scale) for symbol, scale in self._scales.items() if symbol in bars]
        self._step.write("price_scales", pl.DataFrame(scales, schema=["symbol", "scale"], orient="row"))

    def _append(self, symbols: set[str]) -> set[str]:
        """Return those that are now up to date."""
        last_stored = np.datetime64(self._stored_until)
        grown = sorted(symbol for symbol in symbols if self._inputs.bars[symbol].date[-1] > last_stored)
        done = symbols.difference(grown)
        if not grown:
            return done
        since = self._stored_until - _CONTEXT
        columns = ["symbol", "date", "source_return", "is_observed", "return_index"]
        context = by_symbol(self._step.read("prices", columns, since=since).to_dict())
        tails = {symbol: self._inputs.bars[symbol].between(since, None) for symbol in grown}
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
        batch, added = _Batch(), dict[str, Columns]()
        for symbol in symbols:
            bars, stored = self._inputs.bars[symbol], history.get(symbol)
            stored_bars = to_bars(stored) if stored else None
            returns = source_returns(bars)
            if stored and stored_bars:
                bars, returns = settle(bars, returns, stored_bars, stored["source_return"])
                values = settle_traded_values(bars, stored_bars, stored["traded_value"])
                bars = replace(bars, turnover=np.nan_to_num(values, nan=UNKNOWN_TURNOVER))
                self.lost[symbol] = np.setdiff1d(stored_bars.quoted_days, bars.date, assume_unique=True)
            self._add(batch, symbol, bars, returns, self._overrides.corrections(symbol, bars, stored_bars))
            if stored and _continues(batch.prices[symbol], stored, self._stored_until):
                n_stored = len(stored["date"])
                added[symbol] = {name: values[n_stored:] for name, values in batch.prices.pop(symbol).items()}
            else:
                self._report_change(symbol, batch.prices[symbol], stored)
        if added:
            since = self._stored_until + timedelta(days=1)
            self._step.write("prices", to_frame(added), since=since, symbol=list(added))
        if batch.prices:
            self._step.write("prices", to_frame(batch.prices), symbol=list(batch.prices))
        self._step.write("data_issues", batch.issue_rows(), symbol=symbols)

    def _report_change(self, symbol: str, rows: Columns, stored: Columns | None) -> None:
        cause = "overrides" if symbol in self._overrides.edited_symbols else self._cause_of_revision(symbol)
        day = first_change(rows, stored, symbol in self._inputs.roster.studied)
        if day <= self._stored_until:
            self._step.changes.add("prices", cause if stored else "symbols", day)
        if stored:
            self._step.changes.add(CLOSES, cause, first_other_close(rows, stored))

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
        quality = self._step.settings.quality
        volume = known_volume(self._inputs.bars[symbol])[-len(bars) :]
        rates = self._conversion.on(symbol, bars.date)
        cleaned = clean(
            replace(bars, volume=volume),
            returns,
            self._inputs.days_of(symbol),
            corrections,
            quality.large_move,
            self._overrides.splits(symbol, bars),
            quality.find_splits,
            rates,
            self._market,
        )
        fx_rate = np.full(len(bars), np.nan)
        if rates is not None:
            fx_rate = carry_forward(np.where(cleaned.is_observed, rates, np.nan)[:, None])[:, 0]
        index = return_index(cleaned, first_row, level)
        columns = vars(bars) | {
            "source_return": returns,
            "is_observed": cleaned.is_observed,
            "total_return": cleaned.total_return,
            "spans_gap": cleaned.spans_gap,
            "fx_rate": fx_rate,
            "traded_value": bars.traded_value,
        }
        # Copies, or joining the batch would bring every page of a large source's scratch files into memory at once.
        rows = {name: values[first_row:].copy() for name, values in columns.items() if name not in _NOT_STORED}
        batch.prices[symbol] = rows | {"return_index": index}
        for row, kind, detail, is_excluded in cleaned.issues:
            if row >= first_row:
                batch.issues.append((symbol, bars.date[row].item(), kind, detail, is_excluded))
        scale = _last_adjusted_close(bars, cleaned, corrections) * np.nan_to_num(fx_rate[-1], nan=1) / index[-1]
        if not math.isclose(scale, self._scales.get(symbol) or 0, rel_tol=2 * JITTER):
            self._scales[symbol] = scale

    def _write(self, batch: _Batch, symbols: list[str], since: date | None = None) -> None:
        self._step.write("prices", to_frame(batch.prices), since=since, symbol=symbols)
        self._step.write("data_issues", batch.issue_rows(), since=since, symbol=symbols)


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
    """Whether the context holds all that cleaning needs: enough recent good bars, and no event in reach."""
    is_recent = stored["date"] >= last_stored - SPLIT_REACH
    good = np.flatnonzero(stored["is_observed"] & is_recent)
    if len(good) <= STALE_RUN or not np.isnan(tail.split).all():
        return False
    return not needs_history(tail, source_returns(tail), good[-1])


def _continues(rows: Columns, stored: Columns, stored_until: date) -> bool:
    """Whether the rows up to that day are the stored ones, as after a plain dividend. They need no writing then."""
    n_past = np.searchsorted(rows["date"], np.datetime64(stored_until), "right")
    return all(np.array_equal(values[:n_past], stored[name], equal_nan=True) for name, values in rows.items())


def _last_adjusted_close(bars: Bars, cleaned: Cleaned, corrections: dict[int, float]) -> float:
    observed = np.flatnonzero(cleaned.is_observed)
    if not len(observed):
        return np.nan
    row = bars.last_priced_row(observed[-1])
    close = bars.adj_close[row] if 0 < bars.adj_close[row] < np.inf else bars.close[row]
    return float(close * corrections.get(int(observed[-1]), 1))
