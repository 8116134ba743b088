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
    due_day = evening if step.settings.end else step.ingested.checked_through or evening
    due_day = max(due_day, evening - timedelta(days=1), step.last_day)
    return Tonight(evening, due_day, step.last_day, trading_week(step.calendar.days))


def filed(step: PositionsContext, sightings: list[Sighting], has_later_nights: bool) -> list[Sighting]:
    """Those that are not after tonight, each with its `filed_on`. `has_later_nights` is about the last close."""
    tonight, done = tonight_of(step), list[Sighting]()
    is_frozen = bool(step.settings.end) and not has_later_nights
    for sighting in sightings:
        if sighting.filed_on is None and sighting.evening <= tonight.evening:
            if is_frozen or _is_history(sighting, done, tonight, step.settings.simulated):
                sighting = replace(sighting, filed_on=_last_night(done, tonight.last_day))
            else:
                sighting = replace(sighting, filed_on=_own_night(sighting, done, tonight))
            step.reader.files.record(sighting)
        if sighting.filed_on and sighting.filed_on <= tonight.due_day:
            done.append(sighting)
    return done


def _is_history(sighting: Sighting, earlier: list[Sighting], tonight: Tonight, is_simulated: bool) -> bool:
    """Beside prices that are no live feed, the clock says nothing, and the file is of the last close."""
    has_been_live = any(
        not own.is_as_of and own.evening - (own.filed_on or date.min) <= HISTORY_AFTER for own in earlier
    )
    is_far_behind = sighting.evening - tonight.last_day > HISTORY_AFTER and not has_been_live
    return not sighting.is_as_of and (is_simulated or is_far_behind)


def _last_night(earlier: list[Sighting], last_day: date) -> date:
    """The last close, or a later one that an --as-of has reached."""
    days = (own.filed_on for own in earlier if own.filed_on and (own.is_as_of or own.evening > own.filed_on))
    return max([last_day, *days])


def _own_night(sighting: Sighting, earlier: list[Sighting], tonight: Tonight) -> date:
    day = tonight.close_of(sighting.evening, not sighting.is_as_of)
    if sighting.evening == tonight.evening or sighting.is_as_of or not earlier:
        return day
    # A failed run may have come after a close and before its evening, and must not replace the night before.
    waited = datetime.fromisoformat(sighting.seen_at) - datetime.fromisoformat(earlier[-1].seen_at)
    if earlier[-1].filed_on == day and waited >= _NEXT_MORNING:
        day = tonight.close_after(day)
    return min(day, tonight.close_of(tonight.evening, True))
