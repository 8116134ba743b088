"""Yahoo as a source: fetches what is new, and joins it to the stored history."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from eigenmart.errors import TransientError, UserError
from eigenmart.prices.bars import Bars
from eigenmart.prices.revisions import common_rows
from eigenmart.prices.splicing import continues, ending_at_close, has_other_past, splice
from eigenmart.prices.trading_days import LISTED_FOR_DAYS
from eigenmart.prices.yahoo_habits import is_currency_pair
from eigenmart.tasks.ingest import yahoo_client
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.received import Received
from eigenmart.tasks.ingest.roster import Roster
from eigenmart.tasks.ingest.yahoo_backlog import Arrival, Backlog
from eigenmart.tasks.ingest.yahoo_client import RATE_LIMITED, DownloadError, RateLimitError, Reply, YahooClient
from eigenmart.tasks.ingest.yahoo_stored import (
    DEFAULT_START,
    Wanted,
    find_wanted,
    read_yahoo_roster,
    stored_bars,
    stored_listings,
    with_coins_turnover,
)
from eigenmart.words import count, some


@contextmanager
def receive_yahoo(step: IngestContext, until: date | None, edited: dict[str, Any]) -> Iterator[Received]:
    """`edited` has the earlier value of each setting that has changed. If the block fails, the downloads are kept."""
    roster, downloads = read_yahoo_roster(step), _Downloads(step, until, edited)
    try:
        downloads.fetch(find_wanted(roster, downloads.start, until or yahoo_client.now().date()))
        yield downloads.as_received(roster)
    except BaseException:
        downloads.backlog.save()
        raise
    if downloads.backlog.is_resumed:
        downloads.backlog.save()


class _Downloads:
    """One night's requests, and what came of each."""

    def __init__(self, step: IngestContext, until: date | None, edited: dict[str, Any]) -> None:
        self._step, self._until = step, until
        self.start = start = step.settings.start or DEFAULT_START
        self._last_day: date = step.query("ingest/last_day_ever", until=until or date.max).item() or date.min
        stored_start = date.fromisoformat(edited["start"] or str(DEFAULT_START)) if "start" in edited else start
        self._lacks_history = "prices" in edited or start < stored_start
        # A symbol that failed, or was not loaded, may have missed the night on which `start` was moved back.
        failed_before = step.read("symbol_problems", kind="failed")["symbol"]
        self._whole = set(step.read("symbols", ["symbol"])["symbol"]).difference(failed_before)
        self._client = YahooClient(step.settings.yahoo, step.cache_home or step.home)
        self.backlog = Backlog(step, start, self._last_day)
        self._bars: dict[str, Bars] = {}
        self._arrived: dict[str, Arrival] = {}
        self._failures: dict[str, str] = {}
        self._outdated: list[str] = []  # a rate limit left them as an earlier run had downloaded them
        self._today: dict[str | None, date] = {}  # the last day that is over in each time zone, by tonight's replies

    def fetch(self, wanted: Wanted) -> None:
        waiting = self.backlog.arrivals
        symbols = sorted(wanted.needed) + sorted(wanted.past | wanted.held)
        # Those that have waited longest come first, so that each run that is cut off gets further.
        symbols.sort(key=lambda symbol: waiting[symbol].through if symbol in waiting else date.min)
        # One failure is always allowed.
        limit = max(1, int(self._step.settings.yahoo.max_failed_share * len(wanted.needed)))
        counted: list[str] = []
        for done, (symbol, stored) in enumerate(stored_bars(self._step, symbols, self.start, self._until)):
            self._step.show_progress(done, len(symbols))
            has_stopped = stored and (self._last_day - stored.date[-1].item()).days > LISTED_FOR_DAYS
            may_be_gone = symbol not in wanted.needed or bool(has_stopped)
            try:
                self._fetch_one(symbol, stored, may_be_gone)
            except DownloadError as error:
                if stored:
                    self._bars[symbol] = stored
                if not (error.is_unknown and symbol in wanted.past):
                    self._failures[symbol] = str(error)
                if not (error.is_unknown and may_be_gone):
                    counted.append(symbol)
                elif symbol not in waiting:
                    waiting[symbol] = Arrival(self._step.store.run_id, None, reason=str(error))
                if len(counted) > limit or (wanted.needed and wanted.needed <= self._failures.keys()):
                    raise self._give_up(error, counted, symbols, limit) from None

    def _fetch_one(self, symbol: str, stored: Bars | None, may_be_gone: bool) -> None:
        arrival = earlier = self.backlog.arrivals.get(symbol)
        if earlier and earlier.reason and may_be_gone:
            raise DownloadError(earlier.reason, is_unknown=True)
        if not (arrival and self._is_current(arrival)):
            has_history = (earlier and earlier.bars) or (symbol in self._whole and not self._lacks_history)
            overlap = self._step.settings.yahoo.overlap_days if has_history else None
            known = (earlier and earlier.bars and earlier.bars.between(None, self._until)) or stored
            try:
                reply = _history(self._client, symbol, known, self.start, self._until, overlap, may_be_gone)
            except RateLimitError:
                self._step.is_unfinished = True
                if not (arrival and arrival.bars):
                    raise
                self._outdated.append(symbol)
            else:
                arrival = Arrival(self._step.store.run_id, reply.bars, reply.through, reply.late_days, reply.listing)
                self.backlog.arrivals[symbol], zone = arrival, reply.listing.time_zone
                self._today[zone] = max(reply.through, self._today.get(zone, date.min))
        assert arrival.bars is not None
        self._arrived[symbol], self._bars[symbol] = arrival, arrival.bars

    def _is_current(self, arrival: Arrival) -> bool:
        today = self._today.get(arrival.listing.time_zone, date.max)
        return arrival.bars is not None and arrival.through >= today and not arrival.late_days

    def as_received(self, roster: Roster) -> Received:
        """Up to the last day that every symbol was asked for, so that no day is made of some of the members."""
        today = max(self._today.values(), default=date.max)
        through = min((self._arrived[symbol].through for symbol in self._outdated), default=today)
        through = min(through, self._until or date.max)
        if self._outdated:
            self._step.warn(
                f"{RATE_LIMITED} {count(len(self._outdated), 'symbol')} could not be renewed, so all stop at "
                f"{through}. The next run goes on from there."
            )
        listings = stored_listings(self._step) | {symbol: [own.listing] for symbol, own in self._arrived.items()}
        bars = {symbol: own.between(None, through) for symbol, own in sorted(self._bars.items())}
        return Received(
            roster,
            with_coins_turnover(bars, listings),
            self._failures,
            checked_through=through if self._arrived else None,
            late_days={s: tuple(day for day in own.late_days if day <= through) for s, own in self._arrived.items()},
            over={symbol: own.through for symbol, own in self._arrived.items()},
            listings=listings,
        )

    def _give_up(self, error: DownloadError, counted: list[str], symbols: list[str], limit: int) -> UserError:
        if isinstance(error, RateLimitError):
            n_arrived = len(self.backlog.arrivals.keys() & symbols)
            return TransientError(
                f"{error} {n_arrived:,} of {count(len(symbols), 'symbol')} have arrived and are kept. "
                "Run again later: it goes on with the rest."
            )
        kind = UserError if error.is_unknown else TransientError
        return kind(_too_many(counted or sorted(self._failures), self._failures, len(symbols), limit))


def _history(
    client: YahooClient,
    symbol: str,
    stored: Bars | None,
    start: date,
    until: date | None,
    overlap_days: int | None,
    may_be_gone: bool,
) -> Reply:
    """The symbol's whole history. Without `overlap_days`, all of it is downloaded."""

    def download(since: date) -> Reply:
        return client.download(symbol, since, may_be_gone=may_be_gone).until(until)

    if stored is None:
        fresh = download(start)
        return replace(fresh, bars=ending_at_close(fresh.bars))
    since = start
    if overlap_days:
        since = max(start, stored.date[stored.is_priced][-1].item() - timedelta(overlap_days))
    fresh = download(since)
    if since > start and not continues(fresh.bars, stored):
        fresh = download(start)
    # A currency pair's ticker passes to nobody else, although an earlier version stored its closes a day late.
    may_have_passed_on = may_be_gone and not is_currency_pair(symbol)
    if not len(common_rows(fresh.bars, stored)[0]) or (may_have_passed_on and has_other_past(fresh.bars, stored)):
        raise DownloadError(
            "Yahoo's bars do not match the stored ones. The ticker may now be another company's.", is_unknown=True
        )
    return replace(fresh, bars=ending_at_close(splice(fresh.bars, stored)))


def _too_many(symbols: list[str], failures: dict[str, str], n_symbols: int, limit: int) -> str:
    reasons = " ".join(
        f"{some([symbol for symbol in symbols if failures[symbol] == reason])}: {reason}"
        for reason in dict.fromkeys(failures[symbol] for symbol in symbols)
    )
    if len(symbols) <= limit:
        return f"Every download from Yahoo failed. {reasons} Check the symbols, or run again later."
    return (
        f"Stopped after {len(symbols)} failed downloads from Yahoo, of {n_symbols} to do: "
        f"yahoo.max_failed_share allows {limit}. {reasons} "
        "Run again later, correct those symbols, or raise the setting if they are delisted."
    )
