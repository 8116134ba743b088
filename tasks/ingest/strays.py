"""Bars whose dates cannot be right. They are left out, so that none of them becomes a trading day."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from eigenmart.prices.bars import Days, is_price
from eigenmart.prices.exchanges import city
from eigenmart.prices.filled_days import find_filled_days, is_repeat
from eigenmart.prices.stray_days import find_stray_days
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.received import Received
from eigenmart.words import some


def without_future_bars(step: IngestContext, received: Received) -> Received:
    today = np.datetime64(step.latest_possible_day)
    future = [bars.date[bars.date > today] for bars in received.bars.values() if bars and bars.date[-1] > today]
    return _without(step, received, np.concatenate(future), "in the future") if future else received


def without_stray_days(step: IngestContext, received: Received, trading_days: Days) -> Received:
    def n_bars_on(days: Days) -> int:
        return sum(int(np.isin(days, bars.date).sum()) for bars in received.bars.values())

    stray = find_stray_days(trading_days, n_bars_on)
    return _without(step, received, stray, "far from all other trading days") if len(stray) else received


def without_filled_days(
    step: IngestContext, received: Received, markets: Mapping[str | None, list[str]], members: Collection[str]
) -> tuple[Received, Days]:
    """Each market is judged by its members. Also returns the days. A bar that moved, or lists an event, stays."""
    kept, all_days = dict(received.bars), np.array([], dtype="datetime64[D]")
    # Yahoo's few are suspended bars. Only beside other holidays would they cost a market its 90% of the days.
    for zone, symbols in markets.items() if len(markets) > 1 or not step.settings.is_yahoo else ():
        judged = [symbol for symbol in symbols if symbol in members] or symbols
        if not len(days := find_filled_days([kept[symbol] for symbol in judged])):
            continue
        where = f" in {city(zone)}" if zone and len(markets) > 1 else ""
        latest_first = some([str(day) for day in days[::-1]], 3)
        step.note(f"Left out as holidays{where}, since the closes repeat those of the day before: {latest_first}.")
        for symbol in symbols:
            bars = kept[symbol]
            kept[symbol] = bars[
                ~(np.isin(bars.date, days) & is_repeat(bars)) | is_price(bars.dividend) | is_price(bars.split)
            ]
        all_days = np.union1d(all_days, days)
    return replace(received, bars=kept) if len(all_days) else received, all_days


def _without(step: IngestContext, received: Received, days: Days, why: str) -> Received:
    is_left_out = {symbol: np.isin(bars.date, days) for symbol, bars in received.bars.items()}
    named = [
        f"{symbol} on {some([str(day) for day in bars.date[is_left_out[symbol]]], 2)}"
        for symbol, bars in received.bars.items()
        if is_left_out[symbol].any()
    ]
    text = f"Bars dated {why} are left out: {some(named, 3, '; ')}."
    if step.settings.is_yahoo:  # which the user cannot correct
        step.note(text)
    else:
        step.warn(f"{text} Correct or delete those rows, or shut them out with `start` or `end`.")
    return replace(received, bars={symbol: bars[~is_left_out[symbol]] for symbol, bars in received.bars.items()})
