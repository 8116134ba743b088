"""Files each new sighting of a book's file under a close. That is decided once, and kept with the sighting."""

from dataclasses import replace
from datetime import date, datetime, timedelta

from eigenmart.books.nights import HISTORY_AFTER, Tonight
from eigenmart.prices.calendar import trading_week
from eigenmart.tasks.positions.context import PositionsContext
from eigenmart.warehouse.kept_files import Sighting

# A file that is seen this long after the one before is of the next day's trading, although that evening has not come.
_NEXT_MORNING = timedelta(hours=12)


def tonight_of(step: PositionsContext) -> Tonight:
    evening = step.reader.files.evening
    due_day = max(step.ingested.checked_through or evening, evening - timedelta(days=1), step.last_day)
    if evening > (step.settings.end or date.max):
        due_day = max(due_day, evening)
    return Tonight(evening, due_day, step.last_day, trading_week(step.calendar.days))


def filed(step: PositionsContext, sightings: list[Sighting], has_later_nights: bool) -> list[Sighting]:
    """Return the sightings up to tonight, each with the close that it is filed under.

    `has_later_nights` is whether the stored record has nights after the last close, which shows that it was live.
    """
    tonight, done = tonight_of(step), list[Sighting]()
    for sighting in sightings:
        if sighting.filed_on is None and sighting.evening <= tonight.evening:
            if _is_beside_history(step, sighting, done, has_later_nights):
                # An --as-of may have filed nights after the last close, and the newest file must not go behind them.
                later_nights = [other.filed_on for other in done if other.filed_on]
                sighting = replace(sighting, filed_on=max([step.last_day, *later_nights]), is_beside_history=True)
            else:
                sighting = replace(sighting, filed_on=_night_of(sighting, done, tonight))
            step.reader.files.record(sighting)
        if sighting.filed_on and sighting.filed_on <= tonight.due_day:
            done.append(sighting)
    return done


def _is_beside_history(
    step: PositionsContext, sighting: Sighting, earlier: list[Sighting], has_later_nights: bool
) -> bool:
    """Beside prices that are no live feed, the evening says nothing, and the file is the book of the last close."""
    on_their_nights = [other for other in earlier if not other.is_beside_history]
    if sighting.evening > (step.settings.end or date.max) and not (on_their_nights or has_later_nights):
        return True
    has_been_live = any(not other.is_as_of for other in on_their_nights)
    is_far_behind = sighting.evening - step.last_day > HISTORY_AFTER and not has_been_live
    return not sighting.is_as_of and (step.settings.simulated or is_far_behind)


def _night_of(sighting: Sighting, earlier: list[Sighting], tonight: Tonight) -> date:
    day = tonight.close_of(sighting.evening, is_by_the_clock=not sighting.is_as_of)
    if sighting.evening == tonight.evening or sighting.is_as_of or not earlier:
        return day
    # A failed run may have come after a close and before its evening, and must not replace the night before.
    waited = datetime.fromisoformat(sighting.seen_at) - datetime.fromisoformat(earlier[-1].seen_at)
    if earlier[-1].filed_on == day and waited >= _NEXT_MORNING:
        day = tonight.close_after(day)
    return min(day, tonight.close_of(tonight.evening, is_by_the_clock=True))
