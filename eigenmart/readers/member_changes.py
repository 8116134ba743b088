"""Spells of membership, from a list of dated additions and removals or from the members on each of some days."""

from dataclasses import replace
from datetime import date

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.column_setting import ColumnSetting
from eigenmart.readers.dates import DateOrder
from eigenmart.readers.limits import refuse_long_list
from eigenmart.readers.numbers import NO_VALUE
from eigenmart.readers.records import Records

# The start of a member that was in before the list begins.
ALWAYS = date(1900, 1, 1)
SPELLS = pl.Schema({"symbol": pl.String, "start": pl.Date, "end": pl.Date})

_ADDED = r"(?i)^(add|includ|inclusion|join|ent(er|ry)|insert|(in|a|\+|\+?1|纳入|调入)$)"
_REMOVED = r"(?i)^(remov|delet|drop|exclu|exit|le(ft|av)|(del|out|d|r|-|-1|剔除|调出)$)"


def read_changes(records: Records, date_order: DateOrder | None) -> pl.DataFrame:
    """A change takes effect on its date. Whoever is removed without having been added starts at `ALWAYS`."""
    day = _days(records, date_order)
    if "added" in records.roles:
        parts = [_listed(records, role, day).with_columns(is_in=role == "added") for role in ("added", "removed")]
        return _to_spells(records, pl.concat(parts))
    records.refuse_unnamed()
    action = records.symbols("action").fill_null("")
    is_in = action.str.contains(_ADDED)
    records.refuse(is_in == action.str.contains(_REMOVED), "action", "this is neither add nor remove. Write one.")
    return _to_spells(records, _listed(records, "symbol", day, is_in.alias("is_in")))


def is_list_of_changes(records: Records) -> bool:
    """A column named type or status may as well describe the members."""
    return "added" in records.roles or records.text("action").str.contains(f"{_ADDED}|{_REMOVED}").any()


def read_snapshots(records: Records, date_order: DateOrder | None, setting: ColumnSetting) -> pl.DataFrame:
    """A member is in from the first day that lists it until the first that does not."""
    records.refuse_unnamed()
    rows = _listed(records, "symbol", _days(records, date_order)).unique(["symbol", "date"]).sort("symbol", "date")
    days = rows["date"].unique().sort()
    rows = rows.with_columns(end=pl.col("date").replace_strict(days, days.shift(-1)))
    is_new = pl.col("date").ne_missing(pl.col("end").shift()).over("symbol")
    rows = rows.with_columns(spell=is_new.cum_sum())
    spells = rows.group_by("spell", maintain_order=True).agg(
        pl.first("symbol"), start=pl.first("date"), end=pl.last("end")
    )
    ended = rows.drop_nulls("end").height
    if 2 * spells["end"].count() > ended:
        others = replace(setting, columns={role: name for role, name in setting.columns.items() if role != "date"})
        as_start = others.advice(start=records.body.header[records.roles["date"]])
        raise UserError(
            f"{records.body.grid.name} has dates, but most symbols are not listed again on the next one. If that is "
            f"the day on which each joined, name the column start, or {as_start}. If the rows are changes, name the "
            f"column of additions and removals action, or {setting.advice(action='...')}."
        )
    return spells[SPELLS.names()]


def _days(records: Records, date_order: DateOrder | None) -> pl.Series:
    (day,) = records.dates(["date"], date_order)
    records.refuse(day.is_null(), "date", "the date is missing. Fill it in on every row.")
    return day


def _listed(records: Records, role: str, *beside: pl.Series) -> pl.DataFrame:
    """A row for each symbol of cells such as A,B or ['A', 'B']. NA is a ticker."""
    symbol = pl.col("symbol")
    rows = pl.DataFrame([records.rows["line"], records.symbols(role).alias("symbol"), *beside])
    rows = rows.with_columns(symbol.str.replace_all(r"\[\d+\]$", "").str.extract_all(r"[^,;\[\]'\"\s][^,;\[\]'\"]*"))
    rows = rows.explode("symbol", empty_as_null=False).with_columns(symbol.str.strip_chars())
    refuse_long_list(rows["symbol"], records.body.grid.name)
    return rows.filter((symbol == "NA") | ~symbol.str.to_lowercase().is_in(NO_VALUE))


def _to_spells(records: Records, changes: pl.DataFrame) -> pl.DataFrame:
    """Added and removed on one day, as when a company takes over another's ticker, is no change."""
    spells: list[tuple[str, date, date | None]] = []
    last: dict[str, tuple[date, bool, int]] = {}
    net = changes.group_by("symbol", "date").agg(pl.first("line", "is_in"), n=pl.n_unique("is_in")).filter(n=1)
    for symbol, day, line, is_in in net.drop("n").sort("symbol", "date").iter_rows():
        since, was_in, earlier_line = last.get(symbol, (ALWAYS, not is_in, 0))
        if was_in == is_in:
            raise UserError(
                f"{records.body.grid.at(earlier_line)} and {line}: {symbol} is {'added' if is_in else 'removed'} on "
                f"{since} and again on {day}. Add the change that came between them, or delete one."
            )
        if was_in:
            spells.append((symbol, since, day))
        last[symbol] = day, is_in, line
    spells += [(symbol, since, None) for symbol, (since, is_in, _) in last.items() if is_in]
    spells += [(symbol, ALWAYS, None) for symbol in set(changes["symbol"]) - last.keys()]
    return pl.DataFrame(spells, SPELLS, orient="row").sort("symbol", "start")
