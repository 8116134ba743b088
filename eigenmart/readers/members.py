"""Index membership."""

import re
from collections.abc import Collection
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Literal

import polars as pl

from eigenmart.errors import UserError
from eigenmart.prices.spelling import speller
from eigenmart.readers.column_map import relabel_all
from eigenmart.readers.column_setting import ColumnMap, ColumnSetting
from eigenmart.readers.dates import DateOrder, is_date, is_plain_date, is_written_date
from eigenmart.readers.grids import Body, Grid, open_grids
from eigenmart.readers.headers import CHANGES, MEMBERS, Names, candidates, choose, role_of
from eigenmart.readers.limits import refuse_long_list
from eigenmart.readers.member_changes import ALWAYS, SPELLS, is_list_of_changes, read_changes, read_snapshots
from eigenmart.readers.records import Listener, Records, find_body, ignore, no_header, to_records
from eigenmart.words import some

EndMeaning = Literal["first day out", "last day in"]

_LONGEST_HOLIDAY = 10  # days
_OF_SPELLS: list[tuple[str, ...]] = [("symbol",), ("start",)]


def read_members(
    path: Path,
    *,
    date_order: DateOrder | None = None,
    columns: ColumnMap | None = None,
    end: EndMeaning | None = None,
    others: Collection[str] = (),
    note: Listener = ignore,
    describe: Listener = ignore,
) -> pl.DataFrame:
    """One row a spell: symbol, start (null where the cell is empty) and end, the first day out (null while a member).

    A list that holds only changes is silent about those who were in throughout, and `others` are taken for them.
    `note` is told what was assumed.
    """
    setting = ColumnSetting("members_columns", columns or {})
    records = _find_records(path, setting)
    # A table of additions and removals has no column of symbols. Its dates stand in for that role.
    roles = {role: column for role, column in records.roles.items() if role != "symbol" or "added" not in records.roles}
    replace(records, roles=roles).describe_to(describe)
    if records.rows.is_empty():
        raise UserError(f"{path} lists no member. Add rows of symbol, start and end, or remove `members`.")
    if "start" in records.roles:
        describe("Layout: one row for each spell of membership.")
        refuse_long_list(records.rows["symbol"], path)
        return _with_first_days_out(_read_spells(records, date_order, setting), end, note)
    if not is_list_of_changes(records):
        describe("Layout: the members on each of some dates.")
        note("each date is taken to list all members, from that day until the next one.")
        return read_snapshots(records, date_order, setting)
    describe("Layout: dated additions and removals.")
    spells = read_changes(records, date_order)
    if ALWAYS not in spells["start"]:
        return spells
    unnamed = sorted(set(others).difference(map(speller(others), spells["symbol"])))
    early = [*spells.filter(start=ALWAYS)["symbol"], *unnamed]
    note(f"it lists only changes, so whoever it does not add is taken for a member from the start: {some(early)}.")
    return pl.concat([spells, pl.DataFrame([(symbol, ALWAYS, None) for symbol in unnamed], SPELLS, orient="row")])


def _find_records(path: Path, setting: ColumnSetting) -> Records:
    as_written = open_grids(path)
    tables = relabel_all(as_written, setting, {**MEMBERS, **CHANGES}, str(path))
    grids = [_with_one_header_row(table.grid) for table in tables]
    forms: tuple[tuple[Names, list[tuple[str, ...]]], ...] = (
        (MEMBERS, _OF_SPELLS),
        (CHANGES, [("date",), ("added",), ("removed",)]),
        (CHANGES, [("date",), ("symbol",)]),
    )
    for names, groups in forms:
        if body := find_body(grids, names, groups):
            roles = choose(candidates(body.header, names), body.header, body.grid.name, setting)
            if ("added",) in groups:
                # Such a table has no column of symbols, and its remarks stand under the dates.
                roles = {"symbol": roles["date"]} | {role: roles[role] for role, *_ in groups}
            elif names is CHANGES:
                roles = {role: column for role, column in roles.items() if role not in ("added", "removed")}
            for table in tables:
                body = table.as_written(body) if table.grid is body.grid else body
            return to_records(body, roles)
    if len(tables) == 1 and (records := _headerless(grids[0], tables[0].positions)):
        return records
    raise no_header(path, as_written, MEMBERS, _OF_SPELLS, setting)


def _with_one_header_row(grid: Grid) -> Grid:
    """Wikipedia's table of changes has Added and Removed, each over a Ticker and a Security."""
    for i, (upper, lower) in enumerate(zip(grid.top, grid.top[1:], strict=False)):
        tickers = [c for c, cell in enumerate(lower[: len(upper)]) if role_of(cell, CHANGES) == "symbol"]
        if {role_of(upper[column], CHANGES) for column in tickers} == {"added", "removed"}:
            header = [f"{cell} Ticker" if column in tickers else cell for column, cell in enumerate(upper)]
            return replace(grid, top=[*grid.top[:i], [], header, *grid.top[i + 2 :]])
    return grid


def _headerless(grid: Grid, positions: dict[str, int]) -> Records | None:
    """A symbol and its start, with or without an end, as Qlib saves them."""
    i, row = next(((i, row) for i, row in enumerate(grid.top) if sum(map(bool, row)) > 1), (0, []))
    width = max(map(len, grid.top[i:]), default=0)
    is_spell = 1 < width <= 3 and len(row) > 1 and not is_written_date(row[0]) and is_plain_date(row[1])
    if is_spell and width == 3 and any(re.match(r"(?i)add|remov|delet", own[-1]) for own in grid.top[i:] if own):
        positions = positions or {"symbol": 0, "date": 1, "action": 2}
    roles = positions or (dict(zip(SPELLS, range(width), strict=False)) if is_spell else {})
    if grid.is_typed or "symbol" not in roles or not roles.keys() & {"start", "date"}:
        return None
    names = {column: role for role, column in roles.items()}
    return to_records(Body(grid, i, [names.get(column, "") for column in range(width)]), roles)


def _read_spells(records: Records, date_order: DateOrder | None, setting: ColumnSetting) -> pl.DataFrame:
    records.refuse_unnamed()
    if "end" not in records.roles and setting.columns.get("end") != "":
        _refuse_unnamed_end(records, setting)
    start, end = records.dates(["start", "end"], date_order, blanks=("present", "current", "now", "active"))
    records.refuse(end < start, "end", "the membership ends before it starts. Correct one of the dates.")
    return pl.DataFrame([records.rows["symbol"], start, end]).unique(maintain_order=True)


def _with_first_days_out(spells: pl.DataFrame, meaning: EndMeaning | None, note: Listener) -> pl.DataFrame:
    """A leaver's place is taken at once. So an end is the last day in if spells mostly start on the day after one."""
    starts = spells["start"].drop_nulls().implode()
    end = pl.col("end")
    next_day = pl.when(end < date.max).then(end + pl.duration(days=1))
    next_weekday = next_day.dt.add_business_days(0, roll="forward")
    # Across a holiday, it shows in several members that end on one day and all start again within days.
    again = pl.col("start").shift(-1).over("symbol", order_by="start")
    renewal = pl.when((again - end).dt.total_days().is_between(1, _LONGEST_HOLIDAY)).then(again)
    spells = spells.with_columns(renewal=renewal)
    successor = pl.coalesce(
        *(pl.when(day.is_in(starts)).then(day) for day in (next_day, next_weekday)),
        pl.when(pl.col("renewal").count().over("end") > 1).then("renewal"),
    )
    if meaning is None and spells.select(successor.count() > end.is_in(starts).sum()).item():
        meaning = "last day in"
        note(
            "spells start on the day after others end, so each end is taken for the last day in. "
            'If it is not, set members_end = "first day out".'
        )
    return spells.select("symbol", "start", end=pl.coalesce(successor, next_day) if meaning == "last day in" else end)


def _refuse_unnamed_end(records: Records, setting: ColumnSetting) -> None:
    """An unrecognised column of end dates would leave every company in the index for ever."""
    for column, name in enumerate(records.body.header):
        cells = records.rows[str(column)]
        if column in records.roles.values() or cells.dtype.is_nested():
            continue
        texts = [text for text in cells.drop_nulls().head(100).cast(pl.String) if text.strip()]
        if texts and all(is_date(text) and len(text) > 7 for text in texts):
            raise UserError(
                f"{records.body.grid.name} has no end column, but has dates in column {name or column + 1}. "
                f"If they end the membership, name that column end, or {setting.advice(end=name or column + 1)}. "
                f"If not, {setting.advice(end='')}."
            )
