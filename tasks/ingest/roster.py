"""Who is in a universe, and who else needs prices, according to the settings and the small files."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

import polars as pl

from eigenmart.errors import UserError
from eigenmart.prices.trading_days import Spell, merge_spells
from eigenmart.readers import read_holdings, read_members, read_overrides, read_sectors
from eigenmart.readers.sectors import GROUPINGS
from eigenmart.readers.spelling import Speller
from eigenmart.tasks.context import IngestContext
from eigenmart.words import some


@dataclass(frozen=True)
class Roster:
    """Every symbol is spelled as the price source spells it."""

    symbols: list[str] | None
    spells: dict[str, list[Spell]] | None
    benchmark: str | None
    studied: list[str]
    sectors: pl.DataFrame  # symbol, name, sector, industry
    holdings: pl.DataFrame  # symbol, date (null when undated), unit, amount
    overrides: pl.DataFrame  # symbol, date, close, split, note

    def extras(self, day: date) -> set[str]:
        """The symbols that need prices by `day`, members or not."""
        held = self.holdings.filter(pl.col("date").fill_null(day) <= day)["symbol"]
        return {*held, *self.studied, *([self.benchmark] if self.benchmark else [])}

    @property
    def has_leavers(self) -> bool:
        """Whether a member has ever left. An end that is still to come, such as 2099-12-31, is no sign of that."""
        return any(end for spells in self.spells_until(date.today()).values() for _, end in spells)

    def spells_until(self, day: date) -> dict[str, list[Spell]]:
        """The membership file as it could have been known on `day`."""
        allowed = None if self.symbols is None else {*self.symbols, *self.extras(day)}
        return {
            symbol: [(start, end if end and end <= day else None) for start, end in spells if start <= day]
            for symbol, spells in (self.spells or {}).items()
            if spells and spells[0][0] <= day and (allowed is None or symbol in allowed)
        }


def read_roster(step: IngestContext, spell: Speller, priced: Collection[str] = ()) -> Roster:
    """`priced` are the symbols in the user's files."""
    settings = step.settings
    return Roster(
        symbols=settings.symbols and sorted({spell(symbol) for symbol in settings.symbols}),
        spells=_spells(step, settings.members, spell, priced) if settings.members else None,
        benchmark=settings.benchmark and spell(settings.benchmark),
        studied=[spell(symbol) for symbol in settings.indicator_studies],
        sectors=_sectors(step, spell),
        holdings=_holdings(step, spell),
        overrides=_overrides(step, spell),
    )


def _respelled(rows: pl.DataFrame, spell: Speller) -> pl.DataFrame:
    return rows.with_columns(pl.Series("symbol", [spell(name) for name in rows["symbol"]], pl.String))


def _spells(step: IngestContext, file: str, spell: Speller, priced: Collection[str]) -> dict[str, list[Spell]]:
    settings = step.settings
    rows = read_members(
        step.home / file,
        date_order=settings.date_order,
        columns=settings.members_columns,
        end=settings.members_end,
        others=settings.symbols or set(priced) - {spell(settings.benchmark or "")},
        note=lambda text: step.note(f"{file}: {text}"),
    )
    rows = _respelled(rows, spell)
    if undated := rows.filter(pl.col("start").is_null())["symbol"].to_list():
        step.note(f"{file}: spells with no start date are left out: {some(undated)}.")
    spells = defaultdict(list)
    for symbol, start, end in rows.drop_nulls("start").select("symbol", "start", "end").iter_rows():
        spells[symbol].append((start, end))
    return {symbol: merge_spells(own) for symbol, own in spells.items()}


def _sectors(step: IngestContext, spell: Speller) -> pl.DataFrame:
    if not step.settings.sectors:
        return pl.DataFrame(schema=dict.fromkeys(["symbol", "name", *GROUPINGS], pl.String))
    path = step.home / step.settings.sectors
    rows = _respelled(read_sectors(path), spell)
    for grouping in GROUPINGS:
        _refuse_two_spellings(rows.drop_nulls(grouping), ["symbol"], grouping, str(path))
    return rows.group_by("symbol").agg(pl.col("name", *GROUPINGS).first(ignore_nulls=True))


def _holdings(step: IngestContext, spell: Speller) -> pl.DataFrame:
    settings = step.settings
    if not settings.holdings:
        return pl.DataFrame(schema={"symbol": pl.String, "date": pl.Date, "amount": pl.Float64, "unit": pl.String})
    held = read_holdings(step.home / settings.holdings, date_order=settings.date_order, decimal=settings.decimal)
    rows = _respelled(held.rows, spell).group_by("symbol", "date").agg(pl.col("amount").sum())
    return rows.with_columns(unit=pl.lit(held.unit))


def _overrides(step: IngestContext, spell: Speller) -> pl.DataFrame:
    settings = step.settings
    if not settings.overrides:
        numbers = dict.fromkeys(("close", "split"), pl.Float64)
        return pl.DataFrame(schema={"symbol": pl.String, "date": pl.Date, **numbers, "note": pl.String})
    path = step.home / settings.overrides
    rows = _respelled(read_overrides(path, date_order=settings.date_order, decimal=settings.decimal), spell)
    for column in ("split", "close"):
        _refuse_two_spellings(rows, ["symbol", "date"], column, str(path))
    return rows.unique(["symbol", "date"], keep="first").sort("symbol", "date")


def _refuse_two_spellings(rows: pl.DataFrame, key: list[str], column: str, file: str) -> None:
    clashes = rows.filter(pl.col(column).n_unique().over(key) > 1)
    if clashes.height:
        raise UserError(
            f"{file} lists {clashes['symbol'][0]} under two spellings, which disagree on its {column}. "
            "Delete one of them."
        )
