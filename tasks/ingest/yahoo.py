"""Yahoo as a source: fetches what is new, and joins it to the warehouse's own copy of history."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from eigenmart.bars import Bars
from eigenmart.revisions import common_rows
from eigenmart.splicing import continues, ending_at_close, has_other_past, splice, with_stored_returns
from eigenmart.trading_days import LISTED_FOR_DAYS
from tasks.ingest import yahoo_client
from tasks.ingest.frames import by_symbol, to_bars
from tasks.ingest.roster import Roster, read_roster
from tasks.ingest.source import Delivery
from tasks.ingest.spelling import yahoo_spelling
from tasks.ingest.yahoo_client import DownloadError, YahooClient
from tasks.step import Step, batched
from tasks.words import some
from warehouse.errors import UserError

# Fixed, because a start that moved with the clock would change the first results every night.
DEFAULT_START = date(2005, 1, 1)
_SYMBOLS_PER_READ = 200


@dataclass(frozen=True)
class _Wanted:
    needed: set[str]  # their failures count towards the limit
    past: set[str]  # past members, most of which Yahoo has forgotten
    held: set[str]  # only holdings, which may be cash or anything else


def deliver_yahoo(step: Step, until: date | None, rebuild: bool) -> Delivery:
    roster = read_roster(step, yahoo_spelling)
    start = step.settings.start or DEFAULT_START
    wanted = _wanted(roster, start, until or yahoo_client.now().date())
    symbols = sorted(wanted.needed) + sorted(wanted.past | wanted.held)
    # One failure never stops the night.
    limit = max(1, int(step.settings.yahoo.max_failed_share * len(wanted.needed)))
    failed_before = set(step.read("symbol_problems", kind="failed")["symbol"])
    current = set(step.read("symbols", ["symbol"])["symbol"])
    last_day: date = step.query("ingest/last_day_ever", until=until or date.max).item() or date.min
    client = YahooClient(step.settings.yahoo, step.home)

    bars: dict[str, Bars] = {}
    failures: dict[str, str] = {}
    counted: list[str] = []
    for done, (symbol, stored) in enumerate(_stored_bars(step, symbols, start, until)):
        step.show_progress(done, len(symbols))
        has_stopped = stored and (last_day - stored.date[-1].item()).days > LISTED_FOR_DAYS
        may_be_gone = symbol not in wanted.needed or bool(has_stopped)
        # A symbol that failed, or was not loaded, may have missed the night on which everything was reloaded.
        is_reloaded = rebuild or symbol in failed_before or symbol not in current
        overlap = None if is_reloaded else step.settings.yahoo.overlap_days
        try:
            bars[symbol] = _history(client, symbol, stored, start, until, overlap, may_be_gone)
        except DownloadError as error:
            if stored:
                bars[symbol] = stored
            if not (error.is_unknown and symbol in wanted.past):
                failures[symbol] = str(error)
            if not (error.is_unknown and may_be_gone):
                counted.append(symbol)
            if len(counted) > limit or (wanted.needed and wanted.needed <= failures.keys()):
                raise _too_many(counted or sorted(failures), failures, len(symbols), limit) from None
    return Delivery(roster, bars, failures)


def _wanted(roster: Roster, start: date, today: date) -> _Wanted:
    ends = {symbol: spells[-1][1] for symbol, spells in roster.spells_until(today).items()}
    past = {symbol for symbol, end in ends.items() if end}
    listed = {symbol for symbol, end in ends.items() if not end or end > start}
    loaded = listed if roster.symbols is None else set(roster.symbols)
    needed = (loaded - past) | {*roster.studied, *filter(None, [roster.benchmark])}
    held = roster.extras(today) - needed
    return _Wanted(needed, (loaded & past) - needed - held, held)


def _stored_bars(step: Step, symbols: list[str], start: date, until: date | None) -> Iterator[tuple[str, Bars | None]]:
    for batch in batched(symbols, _SYMBOLS_PER_READ):
        rows = step.query("ingest/yahoo_bars", symbols=batch, start=start, until=until or date.max)
        stored = by_symbol(rows.to_dict())
        for symbol in batch:
            own = stored.get(symbol)
            bars = with_stored_returns(to_bars(own), own["source_return"]) if own else None
            yield symbol, bars if bars and bars.is_priced.any() else None


def _history(
    client: YahooClient,
    symbol: str,
    stored: Bars | None,
    start: date,
    until: date | None,
    overlap_days: int | None,
    may_be_gone: bool,
) -> Bars:
    """The symbol's whole history. Without `overlap_days`, all of it is downloaded."""

    def download(since: date) -> Bars:
        return client.download(symbol, since, may_be_gone=may_be_gone).between(None, until)

    if stored is None:
        return ending_at_close(download(start))
    since = start
    if overlap_days:
        since = max(start, stored.date[stored.is_priced][-1].item() - timedelta(overlap_days))
    fresh = download(since)
    if since > start and not continues(fresh, stored):
        fresh = download(start)
    if not len(common_rows(fresh, stored)[0]) or (may_be_gone and has_other_past(fresh, stored)):
        raise DownloadError(
            "Yahoo's bars do not match the stored ones. The ticker may now be another company's.", is_unknown=True
        )
    return ending_at_close(splice(fresh, stored))


def _too_many(symbols: list[str], failures: dict[str, str], n_symbols: int, limit: int) -> UserError:
    reasons = " ".join(
        f"{some([symbol for symbol in symbols if failures[symbol] == reason])}: {reason}"
        for reason in dict.fromkeys(failures[symbol] for symbol in symbols)
    )
    if len(symbols) <= limit:
        return UserError(f"Every download from Yahoo failed. {reasons} Check the symbols, or run again later.")
    return UserError(
        f"Stopped after {len(symbols)} failed downloads from Yahoo, of {n_symbols} to do: "
        f"yahoo.max_failed_share allows {limit}. {reasons} "
        "Run again later, correct those symbols, or raise the setting if they are delisted."
    )
