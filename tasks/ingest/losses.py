"""What is stored, and gone from tonight's files. A large loss is refused, and a small one makes the run partial."""

from collections import Counter
from collections.abc import Collection
from datetime import date

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.prices.bars import ONE_DAY, Days
from eigenmart.prices.stray_days import find_stray_days
from eigenmart.prices.trading_days import Spell
from eigenmart.tasks.changes import CODE
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.inputs import Inputs
from eigenmart.tasks.ingest.received import Received
from eigenmart.words import count, some

MAX_LOST_SHARE = 0.1
# After an edit of these, the bars may come from other files or have other dates.
_OTHER_SOURCE = {"prices", "symbol", "date_order", "columns", "returns", "evening_stamps", "renames", "renames_columns"}
_OTHER_MEMBERS = {"members", "members_columns", "members_end"}
_KEPT = "Earlier runs still show them."
_IF_MEANT = "If the loss is meant, run once with --accept-losses."
_IF_UPGRADED = (
    " This version of Eigenmart may read the files otherwise than the last did. If they are as they were, "
    "the stored bars were misread: run once with --accept-losses."
)


def review_lost_bars(
    step: IngestContext, received: Received, inputs: Inputs, lost: dict[str, Days], edited: Collection[str]
) -> None:
    """`lost` has each symbol's stored days that are about to be retired. Call it before `trading_days` is written."""
    if not any(map(len, lost.values())):
        return
    sound_days, wrong_days = _stored_days(step, inputs)
    lost = {symbol: np.setdiff1d(days, wrong_days) for symbol, days in lost.items()}
    for symbol in lost.keys() & received.redated:
        lost[symbol] = np.setdiff1d(lost[symbol], received.bars[symbol].date - ONE_DAY)
    for symbol in lost.keys() & received.renamed_days.keys():
        lost[symbol] = np.setdiff1d(lost[symbol], received.renamed_days[symbol])
    lost = _within_range(step, lost)
    unwanted = sorted(s for s in lost.keys() - inputs.bars.keys() if step.settings.is_yahoo or s in received.bars)
    if unwanted:
        step.note(f"No longer loaded, so their prices are retired: {some(unwanted)}. {_KEPT}")
    if not (missing := {symbol: days for symbol, days in sorted(lost.items()) if symbol not in unwanted}):
        return
    retired = f"GONE from the source, and so retired: {_describe(missing, inputs)}. {_KEPT}"
    if step.settings.is_yahoo or step.accepts_losses:
        step.note(retired)
    elif received.empty_files:
        raise UserError(
            f"There are no prices in {some(received.empty_files)}, and stored bars are gone: "
            f"{_describe(missing, inputs)}. Fetch each empty file again. {_IF_MEANT}"
        )
    elif _OTHER_SOURCE.intersection(edited):
        step.note(retired)
    else:
        last_stored = max(sound_days[sound_days <= np.datetime64(step.settings.end or date.max)].tolist(), default=None)
        if accident := _accident(step, inputs, missing, last_stored or date.min):
            raise UserError(accident + _IF_UPGRADED * (CODE in step.own_causes))
        step.warn(retired)


def review_lost_rows(step: IngestContext, inputs: Inputs, edited: Collection[str]) -> None:
    """Rows that are gone from the members and sectors files. Call it before their tables are written."""
    settings, roster = step.settings, inputs.roster
    if settings.members and roster.spells is not None and not {*_OTHER_MEMBERS, *_OTHER_SOURCE}.intersection(edited):
        rows = step.read("memberships", ["symbol", "start_date", "end_date"]).rows()
        rows = [(roster.tickers.latest(symbol, start, end or date.max), start, end) for symbol, start, end in rows]
        stored = Counter(symbol for symbol, *_ in rows)
        fewer = stored - Counter({symbol: len(spells) for symbol, spells in roster.spells.items()})
        # Spells that have been joined into one are not lost.
        gone = fewer & Counter(
            symbol for symbol, start, end in rows if not _is_covered((start, end), roster.spells.get(symbol, []))
        )
        cure = "A member that has left needs an end date, not deleting."
        _review_rows(step, settings.members, "membership spell", gone, stored.total(), cure)
    if settings.sectors and not {"sectors", "sectors_columns", *_OTHER_SOURCE}.intersection(edited):
        had_sector = set(step.read("symbols").drop_nulls("sector")["symbol"]) & inputs.bars.keys()
        gone = Counter(had_sector.difference(roster.sectors.drop_nulls("sector")["symbol"]))
        _review_rows(step, settings.sectors, "sector", gone, len(had_sector), "Past members need their sectors too.")
        last_change, last_date = step.read("sector_history")["start_date"].max(), roster.sectors["date"].max()
        if last_change and last_date and last_date < last_change > inputs.trading_days[0].item():  # type: ignore[operator]
            text = f"{settings.sectors} now ends on {last_date!s}, before its stored change of {last_change!s}. {_KEPT}"
            (step.note if step.accepts_losses else step.warn)(text)


def review_lost_attributes(
    step: IngestContext, file: str, rows: pl.DataFrame, inputs: Inputs, edited: Collection[str]
) -> None:
    """`rows` are the file's. An attribute that it no longer has at all was dropped on purpose."""
    if _OTHER_SOURCE.intersection(edited):
        return
    stored = step.query("ingest/stored_attributes").filter(
        pl.col("symbol").is_in(list(inputs.bars)), pl.col("attribute").is_in(rows["attribute"].unique().implode())
    )
    both = stored.join(rows.group_by("symbol", "attribute").len(), on=["symbol", "attribute"], how="left")
    lost = both.group_by("symbol").agg(n=(pl.col("n_stored") - pl.col("len").fill_null(0)).clip(0).sum())
    gone, cure = Counter(dict(lost.filter(pl.col("n") > 0).rows())), "It must hold the past too, not only the latest."
    _review_rows(step, file, "number", gone, int(stored["n_stored"].sum()), cure)


def _is_covered(spell: Spell, spells: list[Spell]) -> bool:
    first, out = spell
    return any(start <= first and (out or first) <= (end or date.max) and first != end for start, end in spells)


def _review_rows(step: IngestContext, file: str, noun: str, gone: Counter[str], n_stored: int, cure: str) -> None:
    if not gone:
        return
    what = f"{file} has lost {gone.total():,} of {count(n_stored, f'stored {noun}')}: {some(sorted(gone))}."
    if step.accepts_losses:
        step.note(f"{what} {_KEPT}")
    elif gone.total() > max(1, MAX_LOST_SHARE * n_stored):
        raise UserError(f"{what} If the file was cut short, restore it. {cure} {_IF_MEANT}")
    else:
        step.warn(f"{what} {cure} {_KEPT}")


def _stored_days(step: IngestContext, inputs: Inputs) -> tuple[Days, Days]:
    """Those that can be right, and stray ones and holidays that were once taken in. Dropping these is no loss."""
    days = step.read("trading_days")["date"].to_numpy()
    past = days[days <= np.datetime64(step.latest_possible_day)]
    stray = find_stray_days(past, lambda some_days: len(step.read("prices", ["symbol"], date=some_days.tolist())))
    sound = np.setdiff1d(past, np.union1d(stray, inputs.filled_days))
    return sound, np.union1d(np.setdiff1d(days, sound), inputs.filled_days)


def _within_range(step: IngestContext, lost: dict[str, Days]) -> dict[str, Days]:
    first, last = np.datetime64(step.settings.start or date.min), np.datetime64(step.settings.end or date.max)
    clipped = {symbol: days[(days >= first) & (days <= last)] for symbol, days in lost.items()}
    return {symbol: days for symbol, days in clipped.items() if len(days)}


def _accident(step: IngestContext, inputs: Inputs, missing: dict[str, Days], last_stored: date) -> str | None:
    """Why the loss is too large to be meant, if it is."""
    files = ", ".join(map(str, step.settings.prices))
    if inputs.last_day < last_stored:
        return (
            f"The prices in {files} now end on {inputs.last_day}, before {last_stored}, the last stored day. "
            f"Restore the newer files, or set end = {inputs.last_day} to drop the later days."
        )
    n_lost = sum(map(len, missing.values()))
    n_left = sum(len(bars.between(None, last_stored).quoted_days) for bars in inputs.bars.values())
    if (share := n_lost / (n_lost + n_left)) > MAX_LOST_SHARE:
        return (
            f"{share:.0%} of the stored history is gone from {files}: {_describe(missing, inputs)}. The files must "
            "hold all of it, not only the new days. Restore them, or say with `start` or `symbols` what is to remain. "
            + _IF_MEANT
        )
    return None


def _describe(missing: dict[str, Days], inputs: Inputs) -> str:
    def describe(symbol: str, days: Days) -> str:
        if symbol not in inputs.bars:
            return f"all bars of {symbol}"
        if len(days) == 1:
            return f"the bar of {symbol} on {days[0]}"
        return f"{len(days):,} bars of {symbol} from {days[0]} to {days[-1]}"

    worst_first = sorted(missing, key=lambda symbol: (symbol in inputs.bars, -len(missing[symbol])))
    others = f", and bars of {some(worst_first[3:])}" if len(missing) > 3 else ""
    return ", ".join(describe(symbol, missing[symbol]) for symbol in worst_first[:3]) + others
