"""Applies the renames file, stores it, and points out the renamings that it lacks."""

from collections.abc import Mapping
from datetime import date

import polars as pl

from eigenmart.prices.bars import Bars
from eigenmart.prices.renaming import Rename, Tickers, apply_renames
from eigenmart.prices.spelling import Speller
from eigenmart.prices.trading_days import Spell
from eigenmart.prices.twins import find_successors, find_twins
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.small_files import SmallFiles
from eigenmart.words import some

_CURE = "If a company was renamed, give the date and both tickers in a `renames` file."


def rename(step: IngestContext, bars: Mapping[str, Bars], spell: Speller) -> tuple[dict[str, Bars], Tickers]:
    """A renaming after --as-of or `end` counts too, since a vendor gives the new ticker the whole past."""
    file = step.settings.renames
    if not file:
        return dict(bars), Tickers()
    rows = SmallFiles(step.home, step.settings, step.note_about).renames(file)
    rows = rows.filter(pl.col("date") <= step.latest_possible_day)
    renames = [Rename(day, spell(old), spell(new)) for day, old, new in rows.iter_rows()]
    joined, tickers = apply_renames((own for own in renames if own.old != own.new), bars)
    if displaced := [own.displaced for own in tickers.handovers if own.displaced]:
        step.note(f"Companies whose ticker went to a renamed one are kept as {some(displaced)}.")
    return joined, tickers


def write_renames(step: IngestContext, tickers: Tickers, bars: Mapping[str, Bars]) -> None:
    rows = [
        (
            own.rename.old,
            own.rename.date,
            Tickers(tickers.handovers[number + 1 :]).latest(own.rename.new, own.rename.date),
        )
        for number, own in enumerate(tickers.handovers)
    ]
    priced = [row for row in rows if row[2] in bars]
    if step.write("renames", pl.DataFrame(priced, schema=["old_symbol", "renamed_on", "symbol"], orient="row")):
        step.changes.add("renames", "renames", date.min)


def note_unlisted_renames(step: IngestContext, bars: Mapping[str, Bars], spells: Mapping[str, list[Spell]]) -> None:
    def is_member(symbol: str, day: date) -> bool:
        return any(start <= day < (end or date.max) for start, end in spells[symbol])

    members = {symbol: own for symbol, own in bars.items() if symbol in spells}
    # A membership file that ends one spell where the other starts counts no day twice.
    twins = [
        f"{one} and {other}, up to {day}"
        for (one, other), day in find_twins(members).items()
        if is_member(one, day) and is_member(other, day)
    ]
    if twins:
        step.note(f"One series under two symbols, and so counted twice: {some(twins, 3, '; ')}. {_CURE}")
    successors = sorted(find_successors(members).items(), key=lambda item: item[1], reverse=True)
    if pairs := [f"{old} and {new} from {day}" for (old, new), day in successors]:
        step.note(f"Perhaps one series, since the second starts where the first ends: {some(pairs, 20, '; ')}. {_CURE}")
