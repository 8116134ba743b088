"""Bars that are stamped on the evening before their day: at the session's open, or at a far east midnight in UTC."""

import re
from typing import Literal

import polars as pl

EveningStamps = Literal["next day", "same day"]

# Only a symbol's first weeks are asked, so that later bars move no earlier one.
_DAYS_TO_JUDGE = 20
_FRIDAY, _SUNDAY = 5, 7
_IN_UTC = re.compile(r"^[-+\d.e]*$|Z$|UTC|GMT$|\+00:?00$", re.IGNORECASE)


def is_evening(clocks: pl.Series, first_stamp: str, setting: EveningStamps | None) -> pl.Series | None:
    """Which times of day may belong to the next day; None if none does.

    Sessions open from 17:00, on the hour. In UTC, midnight comes from 13:00 in Sydney, and at 18:30 in India.
    """
    earliest, minutes = (13, "00|30") if _IN_UTC.search(first_stamp) else (17, "00")
    if setting == "next day":
        earliest, minutes = 12, r"\d\d"
    times = clocks.unique()
    hours = times.cast(pl.String).str.extract(rf"^(\d\d):?(?:{minutes})").cast(pl.Int8)
    evenings = times.filter(hours >= earliest)
    return clocks.is_in(evenings.implode()) if len(evenings) and setting != "same day" else None


def move_to_next_day(frames: list[pl.DataFrame], setting: EveningStamps | None) -> list[str]:
    """Redate the evening bars of the symbols whose five-day week has a Sunday and no Friday, and return those symbols.

    All tables are judged together, since a file of one new bar shows no week.
    """
    stamped = [i for i, frame in enumerate(frames) if "is_evening" in frame.columns]
    if not stamped:
        return []
    evenings = pl.concat(frames[i].filter("is_evening")["symbol", "date"] for i in stamped)
    weekdays = pl.col("date").unique().sort().head(_DAYS_TO_JUDGE).dt.weekday()
    is_early = (weekdays.n_unique() == 5) & (weekdays == _SUNDAY).any() & ~(weekdays == _FRIDAY).any()
    verdicts = evenings.group_by("symbol").agg(is_early=is_early | (setting == "next day"))
    symbols = verdicts.filter("is_early")["symbol"].sort()
    is_moved = pl.col("is_evening") & pl.col("symbol").is_in(symbols.implode())
    day = pl.when(is_moved).then(pl.col("date") + pl.duration(days=1)).otherwise("date")
    for i in stamped:
        frames[i] = frames[i].with_columns(date=day).drop("is_evening")
    return symbols.to_list()
