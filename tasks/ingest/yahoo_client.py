"""One symbol's finished daily bars from Yahoo, through yfinance, with a pause before it and Prefect's retries."""

import logging
import re
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import cache, partial
from pathlib import Path
from time import sleep
from typing import Any

import numpy as np
import yfinance
from yfinance.data import YfData
from yfinance.exceptions import YFPricesMissingError, YFRateLimitError, YFTzMissingError

from eigenmart.errors import TransientError
from eigenmart.prices.bars import Bars
from eigenmart.prices.currencies import currency_code
from eigenmart.prices.exchanges import Listing, zone_of_exchange
from eigenmart.prices.splicing import with_dividends_adjusted
from eigenmart.prices.yahoo_habits import at_end_of_day, is_currency_pair
from eigenmart.settings.home import private_folder
from eigenmart.settings.ingest import YahooSettings
from eigenmart.tasks.prefect_tasks import run_task
from eigenmart.tasks.withholding import may_send_details

# Closing auctions and late prints still move the bar after the bell.
SETTLING_TIME = timedelta(hours=1)
RATE_LIMITED = "Yahoo is limiting the rate of requests (HTTP 429)."
_MOST_LATE_DAYS = 30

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
# These trade around the clock, and their time zone says nothing of holidays.
_WITHOUT_EXCHANGE = ("CRYPTOCURRENCY", "CURRENCY")


class DownloadError(Exception):
    def __init__(self, reason: str, *, is_unknown: bool = False) -> None:
        super().__init__(reason)
        self.is_unknown = is_unknown  # Yahoo answered, and has nothing under that symbol


class TransientDownloadError(DownloadError, TransientError):
    """Asking again may help."""


class RateLimitError(TransientDownloadError):
    def __init__(self) -> None:
        super().__init__(RATE_LIMITED)


@dataclass(frozen=True)
class Reply:
    bars: Bars
    through: date  # the last day that is over at the exchange
    late_days: tuple[date, ...]  # sessions after the last close that are over, but have no close yet
    listing: Listing

    def until(self, day: date | None) -> "Reply":
        last = min(self.through, day or date.max)
        late_days = tuple(late for late in self.late_days if late <= last)
        return Reply(self.bars.between(None, last), last, late_days, self.listing)


def now() -> datetime:
    return datetime.now(UTC)


@cache
def _configure(cache_folder: Path) -> None:
    yfinance.config.debug.hide_exceptions = False
    _delete_damaged_caches(cache_folder)
    yfinance.set_tz_cache_location(str(cache_folder))
    # Every failure reaches the user as a row of symbol_problems.
    logging.getLogger("yfinance").setLevel(logging.CRITICAL)


def _delete_damaged_caches(folder: Path) -> None:
    """yfinance makes a missing one anew, but fails on a damaged one for every symbol and every night."""
    for file in folder.glob("*.db"):
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(file)) as connection:
            if connection.execute("pragma integrity_check").fetchall() == [("ok",)]:
                continue
        for part in folder.glob(f"{file.name}*"):
            part.unlink()


class YahooClient:
    def __init__(self, settings: YahooSettings, home: Path) -> None:
        _configure(private_folder(home, ".cache") / "yfinance")
        self._settings = settings
        self._n_limited = 0  # downloads in a row that a rate limit has refused

    def download(self, symbol: str, start: date, *, may_be_gone: bool = False) -> Reply:
        """With `may_be_gone`, the first answer that Yahoo does not know the symbol is believed."""
        if not _SYMBOL.fullmatch(symbol):
            raise DownloadError("This is no Yahoo ticker.", is_unknown=True)
        # Once a limit has outlasted the retries, one more symbol shows whether it is on all. Asking on prolongs it.
        if self._n_limited > 1:
            raise RateLimitError
        settings = self._settings
        delays = [] if self._n_limited else [settings.backoff_seconds * 2**n for n in range(settings.attempts - 1)]
        sleep(settings.pause_seconds)
        n_limited, self._n_limited = self._n_limited, 0
        try:
            request = partial(_request, symbol, start, may_be_gone)
            subject = symbol if may_send_details.get() else ""  # A book's positions are downloaded too.
            return run_task("download", request, subject=subject, retry_seconds=delays).value
        except RateLimitError:
            self._n_limited = n_limited + 1
            raise


class _StatusRecorder:
    """Stands between a ticker and yfinance's session. yfinance takes a server's error for an unknown symbol."""

    def __init__(self, data: YfData) -> None:
        self._data, self.status = data, 200

    def get(self, *arguments: Any, **options: Any) -> Any:
        response = self._data.get(*arguments, **options)
        self.status = response.status_code
        return response

    cache_get = get  # that cache holds failed replies too, and would give them again without asking


def _request(symbol: str, start: date, may_be_gone: bool) -> Reply:
    """One symbol's daily bars from Yahoo."""
    # Yahoo sometimes denies a symbol that it has.
    unknown = partial(DownloadError if may_be_gone else TransientDownloadError, is_unknown=True)
    ticker = yfinance.Ticker(symbol)
    ticker._data = replies = _StatusRecorder(ticker._data)
    try:
        history = ticker.history(
            start=start, interval="1d", auto_adjust=False, actions=True, keepna=True, repair=False, timeout=30
        )
        metadata = ticker.get_history_metadata()
    except Exception as error:  # a reply of the wrong shape raises whatever it happens to hit
        # Prefect would log the cause, whose text may hold the request's URL with the session's crumb.
        raise _explained(error, replies.status, unknown) from None
    if history.empty:
        raise unknown("Yahoo sent no bars.")
    if (spacing := metadata.get("dataGranularity", "1d")) != "1d":
        raise DownloadError(f"Yahoo sent {spacing} bars, not daily ones.")
    bars = _to_bars(history, has_volume=metadata.get("instrumentType") not in _WITHOUT_VOLUME)
    if is_currency_pair(symbol):
        bars = at_end_of_day(bars, metadata.get("regularMarketPrice") or np.nan)
    last_day = _last_finished_day(now().astimezone(history.index.tz), metadata)
    last_close = max(bars.date[bars.is_priced].tolist(), default=date.max)
    sessions = {*history.index[-_MOST_LATE_DAYS:].date, *_current_session(metadata)}
    late_days = tuple(sorted(day for day in sessions if last_close < day <= last_day))
    return Reply(with_dividends_adjusted(bars).between(start, last_day), last_day, late_days, _listing(metadata))


def _listing(metadata: Mapping[str, Any]) -> Listing:
    kind, currency, zone = (metadata.get(key) for key in ("instrumentType", "currency", "exchangeTimezoneName"))
    # A currency pair is a ratio, which converting would cancel.
    return Listing(
        currency_code(currency) if currency and kind != "CURRENCY" else None,
        zone_of_exchange(zone) if zone and kind not in _WITHOUT_EXCHANGE else None,
    )


def _explained(error: Exception, status: int, unknown: Callable[[str], DownloadError]) -> DownloadError:
    if isinstance(error, YFRateLimitError) or status == 429:
        return RateLimitError()
    if status >= 500 or status in (401, 403):
        return TransientDownloadError(f"Yahoo's server {'failed' if status >= 500 else 'refused'} (HTTP {status}).")
    if isinstance(error, YFTzMissingError):
        return unknown("Yahoo does not know the symbol.")
    if isinstance(error, YFPricesMissingError):
        if error.yahoo_reason is None:
            return unknown("Yahoo sent no bars.")
        if re.search("No data found|Data doesn't exist", error.yahoo_reason):
            return DownloadError(f"Yahoo says: {error.yahoo_reason}", is_unknown=True)
        return TransientDownloadError(f"Yahoo says: {error.yahoo_reason}")
    return TransientDownloadError(f"Yahoo could not be reached, or sent no price data ({type(error).__name__}).")


def _current_session(metadata: Mapping[str, Any]) -> list[date]:
    """It shows a late close for which Yahoo sends no row at all."""
    session = metadata.get("currentTradingPeriod", {}).get("regular")
    return [session["start"].date()] if session and session["start"].weekday() < 5 else []


def _to_bars(history: Any, has_volume: bool) -> Bars:
    # The index is midnight at the exchange, which is another date in UTC.
    days = history.index.tz_localize(None).to_numpy().astype("datetime64[D]")
    columns = {name: history[column].to_numpy(dtype=float) for name, column in _COLUMNS.items()}
    bars = Bars(days, turnover=np.full(len(days), np.nan), **columns)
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
