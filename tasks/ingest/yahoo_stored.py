"""What earlier runs have downloaded from Yahoo. An ingest that is offline has nothing else."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

from eigenmart.errors import UserError
from eigenmart.prices.bars import Bars
from eigenmart.prices.exchanges import Listing
from eigenmart.prices.spelling import yahoo_spelling
from eigenmart.prices.splicing import with_stored_returns
from eigenmart.prices.yahoo_habits import is_coin
from eigenmart.tasks.batches import batched
from eigenmart.tasks.ingest.columns import by_symbol, to_bars
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.received import Received
from eigenmart.tasks.ingest.renames import rename
from eigenmart.tasks.ingest.roster import Roster, read_roster
from eigenmart.words import some

# Fixed, because a start that moved with the clock would change the first results every night.
DEFAULT_START = date(2005, 1, 1)
_SYMBOLS_PER_READ = 200


@dataclass(frozen=True)
class Wanted:
    needed: set[str]  # their failures count towards the limit
    past: set[str]  # past members, most of which Yahoo has forgotten
    held: set[str]  # only holdings, which may be cash or anything else


class NotDownloadedError(UserError):
    """An offline ingest lacks data that a run would download. Nothing is wrong with the user's files."""


def find_wanted(roster: Roster, start: date, today: date) -> Wanted:
    ends = {symbol: spells[-1][1] for symbol, spells in roster.spells_until(today).items()}
    past = {symbol for symbol, end in ends.items() if end}
    listed = {symbol for symbol, end in ends.items() if not end or end > start}
    loaded = listed if roster.symbols is None else set(roster.symbols)
    needed = (loaded - past) | {*roster.studied, *filter(None, [roster.benchmark])}
    held = roster.extras(today) - needed
    return Wanted(needed, (loaded & past) - needed - held, held)


def stored_bars(
    step: IngestContext, symbols: list[str], start: date, until: date | None
) -> Iterator[tuple[str, Bars | None]]:
    for batch in batched(symbols, _SYMBOLS_PER_READ):
        rows = step.query("ingest/yahoo_bars", symbols=batch, start=start, until=until or date.max)
        stored = by_symbol(rows.to_dict())
        for symbol in batch:
            own = stored.get(symbol)
            bars = with_stored_returns(to_bars(own), own["source_return"]) if own else None
            yield symbol, bars if bars and bars.is_priced.any() else None


def read_yahoo_roster(step: IngestContext) -> Roster:
    # Yahoo has a company's whole past under its latest ticker, so there are no bars to join.
    _, tickers = rename(step, {}, yahoo_spelling)
    return read_roster(step, yahoo_spelling, tickers)


def stored_listings(step: IngestContext) -> dict[str, list[Listing]]:
    rows = step.read("symbols", ["symbol", "currency", "time_zone"]).iter_rows()
    return {symbol: [Listing(*known)] for symbol, *known in rows}


def with_coins_turnover(bars: dict[str, Bars], listings: dict[str, list[Listing]]) -> dict[str, Bars]:
    """Of all that Yahoo quotes in a currency, only a coin has no exchange."""
    coins = {symbol for symbol, (listing, *_) in listings.items() if listing.currency and not listing.time_zone}
    return {
        symbol: replace(own, turnover=own.volume) if symbol in coins or is_coin(symbol) else own
        for symbol, own in bars.items()
    }


def receive_stored(step: IngestContext, until: date | None) -> Received:
    """Returns the stored bars as if Yahoo had sent them again, with nothing new."""
    roster, start = read_yahoo_roster(step), step.settings.start or DEFAULT_START
    wanted = find_wanted(roster, start, until or date.today())
    symbols = sorted(wanted.needed | wanted.past | wanted.held)
    bars = {symbol: found for symbol, found in stored_bars(step, symbols, start, until) if found}
    if not bars.keys() & (roster.symbols or roster.spells or ()):
        raise NotDownloadedError(
            f"No prices from Yahoo are stored for the members of {step.universe} yet. `eigenmart run` downloads them."
        )
    if missing := sorted((wanted.needed | wanted.held) - bars.keys()):
        step.note(f"No prices are stored for {some(missing)}. The next run asks Yahoo for them.")
    # Every stored day was over in all markets, so that no day waits for a close.
    last_day = max(found.date[-1] for found in bars.values()).item()
    listings = stored_listings(step)
    return Received(
        roster,
        with_coins_turnover(bars, listings),
        late_days=dict.fromkeys(bars, ()),
        over=dict.fromkeys(bars, last_day),
        listings=listings,
    )
