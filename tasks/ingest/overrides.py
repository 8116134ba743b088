"""Applies the overrides file to one symbol's bars, whatever share basis each close was written on."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from eigenmart.prices.bars import JITTER, Bars, is_price
from eigenmart.prices.delistings import rows_after_the_end
from eigenmart.prices.revisions import rescaling_at
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.inputs import Inputs
from eigenmart.words import some

# Closes in cents, rescaled and rounded again, move a factor by less than this.
_RESCALING_SLACK = 2e-3


@dataclass(frozen=True)
class Override:
    symbol: str
    date: date
    close: float | None
    split: float | None
    final_return: float | None
    note: str | None
    rescaled_close: float | None = None
    factor: float | None = None


class Overrides:
    def __init__(self, step: IngestContext, inputs: Inputs) -> None:
        self._step, self._inputs = step, inputs
        self._stored = {(row["symbol"], row["date"]): Override(**row) for row in step.read("overrides").to_dicts()}
        self._applied: list[Override] = []
        self._written: dict[str, list[Override]] = {}
        unmatched = []
        for row in inputs.roster.overrides.filter(pl.col("date") <= inputs.last_day).to_dicts():
            override = Override(**row)
            bars = inputs.bars.get(override.symbol)
            first_day = override.date if override.final_return is None else None
            if bars and bars.between(first_day, override.date) and bars.is_priced.any():
                self._written.setdefault(override.symbol, []).append(override)
            else:
                unmatched.append(f"{override.symbol} on {override.date}")
        if unmatched:
            step.note(f"{step.settings.overrides} names bars that the source lacks: {some(unmatched)}.")
        now = {(o.symbol, o.date, o.close, o.split, o.final_return) for own in self._written.values() for o in own}
        before = {(o.symbol, o.date, o.close, o.split, o.final_return) for o in self._stored.values()}
        self.symbols = {symbol for symbol, *_ in now | before}
        self.edited_symbols = {symbol for symbol, *_ in now ^ before}

    def corrections(self, symbol: str, bars: Bars, stored: Bars | None) -> dict[int, float]:
        """The factors that `clean` takes."""
        factors: dict[int, float] = {}
        for override in self._written.get(symbol, []):
            row = _row(override, bars)
            if override.close is not None:
                earlier = self._stored.get((symbol, override.date))
                override = _rescaled(override, override.close, row, bars, earlier, stored)
            self._applied.append(override)
            if override.final_return is not None:
                factors |= dict.fromkeys(rows_after_the_end(override.date, bars, self._inputs.days_of(symbol)), np.nan)
            elif override.split is None:
                factors[row] = override.factor or np.nan
        return factors

    def splits(self, symbol: str, bars: Bars) -> dict[int, float]:
        """The splits that `clean` takes."""
        return {_row(o, bars): o.split for o in self._written.get(symbol, []) if o.split}

    def write(self) -> None:
        rows = [vars(override) for override in self._applied]
        self._step.write("overrides", pl.DataFrame(rows, infer_schema_length=None))


def _row(override: Override, bars: Bars) -> int:
    return int(np.searchsorted(bars.date, np.datetime64(override.date)))


def _rescaled(
    override: Override, written: float, row: int, bars: Bars, earlier: Override | None, stored: Bars | None
) -> Override:
    source_close = float(bars.close[bars.last_priced_row(row)])
    close = _on_todays_basis(written, row, bars)
    if stored and earlier and earlier.close == written and earlier.rescaled_close and earlier.factor:
        # The rescaling of the stored closes is measured, so it also covers splits that the source does not list.
        rescaling = rescaling_at(bars.date[row], bars, stored)
        if rescaling != 1 or earlier.rescaled_close != written:
            close = earlier.rescaled_close * rescaling
        if abs(close / source_close / earlier.factor - 1) <= (JITTER if rescaling == 1 else _RESCALING_SLACK):
            close = earlier.factor * source_close if rescaling != 1 else earlier.rescaled_close
            return replace(override, rescaled_close=close, factor=earlier.factor)
    return replace(override, rescaled_close=close, factor=close / source_close)


def _on_todays_basis(close: float, row: int, bars: Bars) -> float:
    """The user's close may predate any of the later splits. Divide by those that bring it nearest its neighbours."""
    splits = bars.split[row + 1 :]
    readings = close / np.cumprod(np.append(1, splits[is_price(splits)]))
    neighbours = bars.close[max(0, row - 3) : row + 2]
    neighbours = neighbours[is_price(neighbours)]
    if not len(neighbours):
        return close
    misfit = np.abs(np.log(readings / np.median(neighbours)))
    # A close that fits as written is taken as written, however well a small stock dividend would fit.
    return close if misfit[0] < np.log(1.15) else float(readings[np.argmin(misfit)])
