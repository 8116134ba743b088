"""What a source of prices delivers, and the source that is the user's own files and tables."""

from dataclasses import dataclass, field
from datetime import date

from eigenmart.errors import UserError
from eigenmart.prices.bars import Bars, Days
from eigenmart.prices.exchanges import Listing
from eigenmart.prices.spelling import nearest, speller
from eigenmart.readers.limits import refuse_large_universe
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.renames import rename
from eigenmart.tasks.ingest.roster import Roster, read_roster
from eigenmart.tasks.ingest.source import read_source


@dataclass(frozen=True)
class Received:
    roster: Roster
    bars: dict[str, Bars]  # each symbol's whole history
    failures: dict[str, str] = field(default_factory=dict)  # why a download failed
    empty_files: list[str] = field(default_factory=list)
    redated: frozenset[str] = frozenset()  # the symbols whose bars are dated the day after their stamps
    checked_through: date | None = None  # the last day that was over, if the source tells
    late_days: dict[str, tuple[date, ...]] = field(default_factory=dict)  # sessions that have no close yet
    over: dict[str, date] = field(default_factory=dict)  # the last day that was over at each symbol's exchange
    listings: dict[str, list[Listing]] = field(default_factory=dict)  # what the source says, latest first
    renamed_days: dict[str, Days] = field(default_factory=dict)  # those that the source has, where renaming moved some


def receive_files(step: IngestContext, until: date | None) -> Received:
    settings, source = step.settings, read_source(step.home, step.universe, step.settings, step.cache_home)
    for remark in source.remarks:
        step.note(remark)
    as_written, listings = source.bars, source.listings
    in_files, tickers = rename(step, as_written, speller(as_written))
    renamed_days = {symbol: own.date for symbol, own in as_written.items() if in_files.get(symbol) is not own}
    for handover in tickers.handovers:
        _, old, new = handover.rename
        if handover.displaced:
            listings[handover.displaced] = listings.get(new, [])
        listings[new] = listings.get(new) or listings.get(old, [])
    roster = read_roster(step, speller(as_written.keys() | in_files.keys()), tickers, in_files)
    files = ", ".join(map(str, settings.prices))
    for setting, symbols in (("benchmark", [roster.benchmark]), ("indicator_studies", roster.studied)):
        for symbol in symbols:
            if symbol and symbol not in in_files:
                raise UserError(
                    f"{setting} names {symbol}, which has no prices in {files}. "
                    f"The nearest there is {nearest(symbol, in_files)}. Correct it, or add its file to `prices`."
                )
    if roster.symbols and not in_files.keys() & roster.symbols:
        raise UserError(
            f"None of `symbols` has prices in {files}. The nearest to {roster.symbols[0]} there is "
            f"{nearest(roster.symbols[0], in_files)}. Spell them as the files do."
        )
    bars = {symbol: own.between(settings.start, until) for symbol, own in in_files.items()}
    if not any(bars.values()):
        first = min(own.date[0] for own in in_files.values())
        last = max(own.date[-1] for own in in_files.values())
        raise UserError(
            f"The prices in {files} run from {first} to {last}, and none is in the range asked for. "
            "Check `start`, `end` and --as-of."
        )
    members = bars.keys() & (roster.symbols or roster.spells or bars)
    refuse_large_universe([bars[symbol].date for symbol in members], files)
    return Received(
        roster,
        bars,
        empty_files=source.empty_files,
        redated=frozenset(source.redated),
        listings=listings,
        renamed_days=renamed_days,
    )
