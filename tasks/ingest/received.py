"""What a source of prices delivers, and the source that is the user's own files."""

from dataclasses import dataclass, field
from datetime import date

from eigenmart.bars import Bars
from tasks.files import read_prices
from tasks.ingest.frames import by_symbol, to_bars
from tasks.ingest.roster import Roster, read_roster
from tasks.ingest.spelling import nearest, speller
from tasks.step import Step
from tasks.words import some
from warehouse.errors import UserError


@dataclass(frozen=True)
class Delivery:
    roster: Roster
    bars: dict[str, Bars]  # each symbol's whole history
    failures: dict[str, str] = field(default_factory=dict)  # why a download failed
    empty_files: list[str] = field(default_factory=list)


def deliver_files(step: Step, until: date | None) -> Delivery:
    settings = step.settings
    read = read_prices(
        settings.prices,
        step.home,
        symbol=settings.symbol,
        date_order=settings.date_order,
        decimal=settings.decimal,
    )
    columns, empty_files = read.bars.to_dict(), read.empty_files
    del read  # `by_symbol` frees each column as it goes
    if empty_files:
        step.note(f"Skipped, with no prices: {some(empty_files)}.")
    in_files = {symbol: to_bars(arrays) for symbol, arrays in by_symbol(columns).items()}
    roster = read_roster(step, speller(in_files))
    files = ", ".join(settings.prices)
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
    return Delivery(roster, bars, empty_files=empty_files)
