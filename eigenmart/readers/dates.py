"""Dates as people and programs write them. A stamp keeps its own local date, whatever its offset."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from statistics import median
from typing import Literal, NamedTuple

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.grids import Body
from eigenmart.readers.headers import squeeze

DateOrder = Literal["dmy", "mdy"]
ORDER_NAMES = {"dmy": "day first", "mdy": "month first"}

# How the month's name starts in English, German, French, Spanish, Italian and Portuguese.
_MONTHS = (
    "jan|ene|gen", "feb|fev", "mar|mrz", "apr|avr|abr", "may|mai|mag", "jun|juin|giu",
    "jul|juil|lug", "aug|aou|ago", "sep|set", "oct|okt|ott|out", "nov", "dec|dez|dic",
)  # fmt: skip
_PART = r"(\d{1,4}|[^\W\d_]{3,})(?:st|nd|rd|th)?"
_GAP = r"(?:[-/., 年月]{1,3}|(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d))"
_CLOCK = r"(?:(?:T|,? +)(\d\d?:\d\d(?::\d\d)?|\d{6})[\w .:+/\[\]()-]*|Z|[+-]\d\d:\d\d)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_WRITTEN = re.compile(rf"{_WEEKDAY}{_PART}{_GAP}{_PART}{_GAP}{_PART}[日.]?{_CLOCK}", re.IGNORECASE)
_COMPACT = re.compile(rf"((?:19|20|99)\d\d)(\d\d)(\d\d)(?:\.0+)?{_CLOCK}")
_ISO = r"^[12]\d{3}-\d\d-\d\d$"
_NANOSECONDS = re.compile(r"\d{18,19}")
# A bar starts on a whole second, or ends just before one.
_BAR_IN_NANOSECONDS = re.compile(r"\d{9,10}(?:000|999)(?:000|999){2}")
_PER_SECOND = (1, 1e3, 1e6, 1e9)


class Stamp(NamedTuple):
    day: date
    clock: str = ""


@lru_cache(maxsize=200_000)
def parse_stamp(text: str, order: DateOrder | None, per_second: float | None = None) -> Stamp | None:
    """None for what is no date, and for 01/02/2024 when no order is given."""
    text = unicodedata.normalize("NFKC", text).strip().lstrip("'")
    with suppress(ValueError, OverflowError):
        if not per_second and (match := _COMPACT.fullmatch(text) or _WRITTEN.fullmatch(text)):
            first, second, third, clock = match.groups()
            return Stamp(_calendar_day(first, second, third, order), clock or "")
        # A float would round the last nanosecond of a day up to the next day.
        number = float(text[:-6] + "000000" if _NANOSECONDS.fullmatch(text) else text.replace(",", "."))
        moment = _since_1970(number / per_second) if per_second else _counted(number)
        return Stamp(moment.date(), moment.time().isoformat("seconds"))
    return None


def _calendar_day(first: str, second: str, third: str, order: DateOrder | None) -> date:
    if len(first) == 4 and first.isdigit():
        year, month, day = first, second, third
    elif first.isalpha() or (second.isdigit() and order == "mdy"):
        month, day, year = first, second, third
    elif second.isalpha() or order == "dmy" or int(first) == int(second):
        day, month, year = first, second, third
    else:
        raise ValueError("day and month in no known order")
    number = int(year)
    if len(year) == 2:
        number += 2000 if 2000 + number <= date.today().year + 1 else 1900
    if number < 1700:
        raise ValueError("no year")
    if month.isalpha():
        month = next((str(i) for i, name in enumerate(_MONTHS, 1) if re.match(name, squeeze(month))), month)
    return date(number, int(month), int(day))


def _counted(number: float) -> datetime:
    """A spreadsheet's count of days (1927 to 2119), or seconds to nanoseconds since 1970, in UTC."""
    if 10_000 <= number < 80_000:
        return datetime(1899, 12, 30) + timedelta(days=number)
    for per_second in _PER_SECOND:
        if 1e8 <= abs(number) / per_second < 5e9:
            return _since_1970(number / per_second)
    raise ValueError("no count of days or seconds")


def _since_1970(seconds: float) -> datetime:
    return datetime(1970, 1, 1) + timedelta(seconds=seconds)


def early_unix_unit(texts: Sequence[str]) -> float | None:
    """Counts to the second, for Unix times that reach back before 1973.

    Near 1970 their size does not tell seconds from milliseconds, but a step of about a day does.
    """
    counts = sorted({float(text) for text in texts if re.fullmatch(r"-?\d+(\.0*)?", text.strip())})
    if len(counts) < 2:
        return None
    step = median(later - earlier for earlier, later in pairwise(counts))
    unit = next((unit for unit in _PER_SECOND if 80_000 <= step / unit <= 4 * 86_400), None)
    return unit if unit and -5e9 < counts[0] / unit < counts[1] / unit < 1e8 and counts[-1] / unit < 5e9 else None


def is_date(text: str) -> bool:
    return bool(parse_stamp(text, "dmy") or parse_stamp(text, "mdy"))


def find_order(body: Body, columns: list[int], setting: DateOrder | None) -> DateOrder | None:
    """The first date that can be read in only one order settles it; the setting decides when none does."""
    doubt = None
    for cells in body.texts(columns):
        texts = cells["cell"].cast(pl.String)
        all_numeric = cells.filter(texts.str.contains(r"^\D*\d\d?[-/. ]+\d\d?[-/. ]+\d\d"))
        for line, _, text in all_numeric.unique("cell", keep="first", maintain_order=True).rows():
            day_first, month_first = parse_stamp(text, "dmy"), parse_stamp(text, "mdy")
            if bool(day_first) != bool(month_first):
                return "dmy" if day_first else "mdy"
            if day_first and month_first and day_first != month_first:
                doubt = doubt or (line, text, day_first.day, month_first.day)
        # A file that starts with plain dates is not searched to its end.
        if not doubt and any(parse_stamp(text, None) for text in texts.drop_nulls().tail(3)):
            break
    if doubt and not setting:
        line, text, one, other = doubt
        raise UserError(
            f"{body.grid.at(line)}: {text!r} may be {one} or {other}, and no date in the file tells day "
            'from month. Set date_order = "dmy" or "mdy" for this universe, or write dates as YYYY-MM-DD.'
        )
    return setting


def spelling(text: str, order: DateOrder | None) -> str:
    """How a date is written, in words."""
    if match := _COMPACT.fullmatch(text) or _WRITTEN.fullmatch(text):
        if len(match[1]) == 4 and match[1].isdigit():
            return "year first"
        return ORDER_NAMES[order] if order and (match[1] + match[2]).isdigit() else "with the month's name"
    return "counts of days" if _is_day_count(text) else "counts of time since 1970, in UTC"


def is_plain_date(text: str) -> bool:
    """A spreadsheet's count of days looks like a price, so it is taken for a date only under a date's header."""
    return is_date(text) and not _is_day_count(text)


def is_written_date(text: str) -> bool:
    """Returns whether it can only be a date. A count of seconds may as well be a volume, but one of nanoseconds not."""
    return is_date(text) and any(form.fullmatch(text) for form in (_COMPACT, _WRITTEN, _BAR_IN_NANOSECONDS))


def _is_day_count(text: str) -> bool:
    return bool(re.fullmatch(r"\d{5}([.,]\d*)?", text))


def to_dates(cells: pl.Series, order: DateOrder | None) -> tuple[pl.Series, pl.Series | None]:
    """The days, null where a cell is no date, and the times of day if there are any."""
    if cells.dtype == pl.Date:
        return cells, None
    if cells.dtype == pl.Datetime:
        return cells.dt.date(), cells.dt.time()
    cells = cells.cast(pl.String)
    if cells.str.contains(_ISO).all():
        return cells.str.to_date("%Y-%m-%d", strict=False), None
    # However long the file, it has few different dates: each is parsed once.
    texts = cells.drop_nulls().unique()
    per_second = early_unix_unit(texts.to_list())
    stamps = [parse_stamp(text, order, per_second) for text in texts]
    days = pl.Series([stamp and stamp.day for stamp in stamps], dtype=pl.Date)
    clocks = pl.Series([stamp and stamp.clock for stamp in stamps], dtype=pl.String)
    position = cells.cast(pl.Enum(texts)).to_physical()
    return days.gather(position), clocks.gather(position)


def not_a_date(text: object, order: DateOrder | None) -> str:
    if text is None or not str(text).strip():
        return "the date is missing. Fill it in, or delete the row."
    others = f" written {ORDER_NAMES[order]}, like the others" if order else " written like the others"
    return f"{str(text)!r} is not a date{others if is_date(str(text)) else ''}. Write it as YYYY-MM-DD."
