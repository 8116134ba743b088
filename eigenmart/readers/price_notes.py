"""How price files were understood, in words: in full for `init`, and for every run what was assumed or passed over."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from eigenmart.readers.dates import spelling
from eigenmart.readers.grids import Grid
from eigenmart.readers.headers import PRICES, role_of
from eigenmart.readers.layouts import ADJUSTMENTS, VALUES
from eigenmart.readers.numbers import MARK_NAMES
from eigenmart.readers.price_grid import PriceTable
from eigenmart.readers.symbols import alike_symbols
from eigenmart.words import count, some

_KINDS_DESCRIBED = 5
_COLUMNS_NAMED = 12
_MAY_ADJUST = re.compile(r"adj|fac|split|div|ret|pre|复权|分红|收益", re.IGNORECASE)
# Each is said once, with the columns or symbols of all the tables that it is true of.
_UNUSED = "columns not used: {}."
_WIDE = "each column is taken for a symbol: {}. If they are one symbol's fields, name them in `columns`."
_ADJUSTED = "the closes are adjusted by {}."
_DATED = "the dates are taken from {}."
_APART = "other series than the share are kept apart, as {}."
_RETURNS = "returns, written as {}, are compounded into an index that starts from 100."


class PriceNotes:
    def __init__(self, base: Path) -> None:
        self._base = base
        self._has_bars: dict[str, bool] = {}
        self._kinds: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._said: dict[str, tuple[list[str], dict[str, None]]] = {}  # the tables and the items of each sentence
        self._skipped: list[str] = []
        self._passed_over: list[str] = []
        self._others: list[str] = []
        self._total = ""

    @property
    def files(self) -> list[str]:
        return list(self._has_bars)

    @property
    def empty_files(self) -> list[str]:
        return [name for name, has_bars in self._has_bars.items() if not has_bars]

    def add_file(self, path: Path) -> None:
        self._has_bars[self._short(path)] = False

    def pass_over(self, path: Path) -> None:
        self._passed_over.append(self._short(path))

    def skip(self, grid: Grid) -> None:
        self._skipped.append(self._short(grid.name))

    def add_remark(self, text: str) -> None:
        self._others.append(text)

    def add_table(self, table: PriceTable, bars: pl.DataFrame) -> None:
        grid = table.layout.body.grid
        if bars.is_empty():
            self.skip(grid)
            return
        self._has_bars[self._short(grid.path)] = True
        self._kinds[_describe(table, bars)].append(self._short(grid.name))
        for sentence, items in _assumptions(table, bars).items():
            if items:
                self._say(sentence, [self._short(grid.name)], items)

    def extend(self, other: "PriceNotes") -> None:
        """With those of later files."""
        self._has_bars |= other._has_bars
        for description, names in other._kinds.items():
            self._kinds[description] += names
        for sentence, (names, items) in other._said.items():
            self._say(sentence, names, items)
        self._skipped += other._skipped
        self._passed_over += other._passed_over

    def add_symbols(self, bars: pl.DataFrame, slips: dict[str, str], redated: list[str]) -> None:
        symbols = bars["symbol"].rle().struct["value"].to_list()
        if slips:
            respelled = some([f"{slip} as {usual}" for slip, usual in slips.items()], 3)
            self.add_remark(f"Read as one symbol, since they never share a day: {respelled}.")
        if alike := [name for group in alike_symbols(bars) for name in group]:
            self.add_remark(f"Kept apart, though they differ only in letter case or a final point: {some(alike, 4)}.")
        if redated:
            self.add_remark(
                f"Stamped on the evening before their session, and so dated a day later: {some(redated, 3)}. "
                'If the stamps are right, set evening_stamps = "same day".'
            )
        first, last = bars["date"].min(), bars["date"].max()
        named = f"{count(len(symbols), 'symbol')}: {some(symbols, 3)}"
        self._total = f"{bars.height:,} rows from {first!s} to {last!s}, for {named}."

    def remarks(self, *without: str) -> list[str]:
        lines = []
        for sentence, (names, items) in self._said.items():
            if sentence not in without:
                listed = _columns(list(items)) if sentence == _UNUSED else some(list(items))
                lines.append(f"In {some(names, 2)}, {sentence.format(listed)}")
        if skipped := list(dict.fromkeys([*self._skipped, *self.empty_files])):
            lines.append(f"Skipped, with no prices: {some(skipped)}.")
        if self._passed_over:
            lines.append(f"Passed over, as no table of prices: {some(self._passed_over)}.")
        return lines + self._others

    def in_full(self) -> list[str]:
        lines = []
        for description, names in list(self._kinds.items())[:_KINDS_DESCRIBED]:
            lines += [f"{some(names, 3)}:", *(f"  {line}" for line in description)]
        if others := [name for names in list(self._kinds.values())[_KINDS_DESCRIBED:] for name in names]:
            lines.append(f"In other layouts: {some(others, 3)}.")
        return [*lines, *self.remarks(_UNUSED), self._total]

    def _say(self, sentence: str, names: list[str], items: Iterable[str]) -> None:
        known_names, known_items = self._said.setdefault(sentence, ([], {}))
        known_names += names
        known_items |= dict.fromkeys(items)

    def _short(self, name: Path | str) -> str:
        return str(name).removeprefix(f"{self._base}/")


def _columns(names: list[str]) -> str:
    """Those that may hold an adjustment come first, so that a long list does not hide them."""
    suspects = [name for name in names if _MAY_ADJUST.search(name)]
    return some(list(dict.fromkeys([*suspects, *names])), max(_COLUMNS_NAMED, len(suspects[: 3 * _COLUMNS_NAMED])))


def _assumptions(table: PriceTable, bars: pl.DataFrame) -> dict[str, list[str]]:
    layout, header = table.layout, table.layout.body.header
    are_returns = "given_return" in bars.columns
    adjusting = layout.columns(*ADJUSTMENTS) or (layout.columns("split") if "factor" in bars.columns else [])
    unknown_dates = [header[c] for c in layout.keys.values() if header[c] and not role_of(header[c], PRICES)]
    return {
        _WIDE: [
            name for name, own in layout.series.items() if name and "close" in own and header[own["close"]] == name
        ],
        _DATED: ["the name"] if table.day else [name for name in unknown_dates if name == header[layout.dates[0]]],
        _ADJUSTED: [] if are_returns else [header[column] for column in adjusting],
        _RETURNS: [f"{table.reading.returns}".replace("fraction", "fractions")] if are_returns else [],
        _APART: bars.drop_nulls("series")["symbol"].unique().sort().to_list() if "series" in bars.columns else [],
        _UNUSED: layout.ignored,
    }


def _describe(table: PriceTable, bars: pl.DataFrame) -> tuple[str, ...]:
    layout, header = table.layout, table.layout.body.header
    used = {**layout.keys, **layout.series.get("", {})}
    columns = [role if header[c].lower() in (role, "") else f"{header[c]} as {role}" for role, c in used.items()]
    if "" not in layout.series:
        columns.append(f"{'and ' * bool(used)}each symbol's {', '.join(filter(layout.columns, ('date', *VALUES)))}")
    lines = [f"Layout: {layout.kind}.", f"Columns: {', '.join(columns)}."]
    if layout.ignored:
        lines.append(f"Not used: {_columns(layout.ignored)}.")
    if not layout.body.grid.numeric:
        dates = "in the name" if table.day else spelling(layout.first_date, table.order)
        lines.append(f"Dates: {dates}. Numbers: {MARK_NAMES[table.mark]}.")
    if layout.is_yfinance and not layout.columns("adj_close"):
        lines.append("As in yfinance's exports, the closes are taken to include the dividends and splits.")
    elif not (layout.columns("adj_close", "dividend", "split", *ADJUSTMENTS) or "given_return" in bars.columns):
        lines.append("No adjusted close, dividend or split: the closes are taken as already adjusted.")
    return tuple(lines)
