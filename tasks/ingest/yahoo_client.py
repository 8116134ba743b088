"""One symbol's finished daily bars from Yahoo, through yfinance, with pacing and backoff."""

import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import cache
from pathlib import Path
from time import sleep
from typing import Any

import numpy as np
import yfinance
from yfinance.data import YfData
from yfinance.exceptions import YFPricesMissingError, YFRateLimitError, YFTzMissingError

from eigenmart.bars import Bars
from eigenmart.splicing import with_dividends_adjusted
from tasks.settings.ingest import YahooSettings

# Closing auctions and late prints still move the bar after the bell.
SETTLING_TIME = timedelta(hours=1)

# yfinance puts the symbol into the URL as it is, and takes an ISIN for a search.
_SYMBOL = re.compile(r"(?![A-Z]{2}[A-Z0-9]{9}\d$)[A-Z0-9^][A-Z0-9.=&_-]{0,29}")
_COLUMNS = {
    "open": "Open",
    "high": "High",
    "low": "Low",
    "close": "Close",
    "adj_close": "Adj Close",
    "volume": "Volume",
    "dividend": "Dividends",
    "split": "Stock Splits",
}
# Their volume of 0 means that Yahoo has none, and not that they are suspended.
_WITHOUT_VOLUME = ("INDEX", "CURRENCY", "MUTUALFUND", "MONEYMARKET")


class DownloadError(Exception):
    def __init__(self, reason: str, *, is_unknown: bool = False, is_final: bool = False) -> None:
        super().__init__(reason)
        self.is_unknown = is_unknown  # Yahoo answered, and has nothing under that symbol
        self.is_final = is_final  # asking again would not help


def now() -> datetime:
    return datetime.now(UTC)


@cache
def _configure(cache_folder: Path) -> None:
    yfinance.config.debug.hide_exceptions = False
    yfinance.set_tz_cache_location(str(cache_folder))
    # Every failure reaches the user as a row of symbol_problems.
    logging.getLogger("yfinance").setLevel(logging.CRITICAL)


class YahooClient:
    def __init__(self, settings: YahooSettings, home: Path) -> None:
        _configure(home / ".cache" / "yfinance")
        self._settings = settings

    def download(self, symbol: str, start: date, *, may_be_gone: bool = False) -> Bars:
        """With `may_be_gone`, the first answer that Yahoo does not know the symbol is believed."""
        if not _SYMBOL.fullmatch(symbol):
            raise DownloadError("This is no Yahoo ticker.", is_unknown=True)
        settings = self._settings
        waits = [settings.backoff_seconds * 2**n for n in range(settings.attempts - 1)]
        sleep(settings.pause_seconds)
        for wait in waits:
            try:
                return _request(symbol, start)
            except DownloadError as error:
                if error.is_final or (error.is_unknown and may_be_gone):
                    raise
            sleep(wait)
        return _request(symbol, start)


def _request(symbol: str, start: date) -> Bars:
    # yfinance remembers failed replies too, and would give them again without asking.
    YfData.cache_get.cache_clear()
    try:
        ticker = yfinance.Ticker(symbol)
        # With an `end`, the reply would come from that cache.
        history = ticker.history(
            start=start, interval="1d", auto_adjust=False, actions=True, keepna=True, repair=False, timeout=30
        )
        metadata = ticker.get_history_metadata()
    except Exception as error:  # a reply of the wrong shape raises whatever it happens to hit
        raise _explained(error) from error
    if history.empty:
        raise DownloadError("Yahoo sent no bars.", is_unknown=True)
    if (spacing := metadata.get("dataGranularity", "1d")) != "1d":
        raise DownloadError(f"Yahoo sent {spacing} bars, not daily ones.", is_final=True)
    bars = _to_bars(history, has_volume=metadata.get("instrumentType") not in _WITHOUT_VOLUME)
    last_day = _last_finished_day(now().astimezone(history.index.tz), metadata)
    return with_dividends_adjusted(bars).between(start, last_day)


def _explained(error: Exception) -> DownloadError:
    if isinstance(error, YFRateLimitError):
        return DownloadError("Yahoo is limiting the rate of requests (HTTP 429).")
    if isinstance(error, YFTzMissingError):  # a server error looks the same
        return DownloadError("Yahoo does not know the symbol.", is_unknown=True)
    if isinstance(error, YFPricesMissingError):
        if error.yahoo_reason is None:
            return DownloadError("Yahoo sent no bars.", is_unknown=True)
        is_gone = bool(re.search("No data found|Data doesn't exist", error.yahoo_reason))
        return DownloadError(f"Yahoo says: {error.yahoo_reason}", is_unknown=is_gone, is_final=is_gone)
    # The error's own text may hold the request's URL, with the session's crumb.
    return DownloadError(f"Yahoo could not be reached, or sent no price data ({type(error).__name__}).")


def _to_bars(history: Any, has_volume: bool) -> Bars:
    # The index is midnight at the exchange, which is another date in UTC.
    days = history.index.tz_localize(None).to_numpy().astype("datetime64[D]")
    bars = Bars(days, **{name: history[column].to_numpy(dtype=float) for name, column in _COLUMNS.items()})
    bars = replace(
        bars,
        volume=np.where(has_volume | (bars.volume > 0), bars.volume, np.nan),
        dividend=np.where(bars.dividend > 0, bars.dividend, np.nan),
        split=np.where((bars.split > 0) & (bars.split != 1), bars.split, np.nan),
    )
    _, first_rows = np.unique(days, return_index=True)
    bars = bars[first_rows]
    return bars[~(np.isnan(bars.close) & np.isnan(bars.dividend) & np.isnan(bars.split))]


def _last_finished_day(local_time: datetime, metadata: Mapping[str, Any]) -> date:
    """Today at the exchange, if Yahoo shows that its session is over, and else yesterday."""
    today = local_time.date()
    session = metadata.get("currentTradingPeriod", {}).get("regular")
    if session:
        has_closed = session["end"].date() == today and local_time >= session["end"] + SETTLING_TIME
        if has_closed or session["start"].date() > today:
            return today
    return today - timedelta(days=1)
