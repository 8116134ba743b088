"""The members' market caps on the days that get targets, which give the size style and `cap_weighted`."""

import re
from datetime import date

import polars as pl

from eigenmart.numerics.long_form import long_rows
from eigenmart.readers.headers import CURRENCIES
from eigenmart.signals.columns import MARKET_CAP
from eigenmart.tasks.context import AnalysisContext
from eigenmart.tasks.step import PRICES, Step
from eigenmart.words import count, some

# With fewer, they would describe some other universe.
_LEAST_SHARE = 0.5
_CAP_IN_UNITS = re.compile(
    rf"{MARKET_CAP}(_({CURRENCIES}|local|in|k|m|mm|mn|b|bn|thousands|millions?|billions?))*", re.I
)


def compute_market_caps(step: AnalysisContext) -> None:
    if not (attribute := _attribute(step)):
        step.write("market_caps", [])
        return
    panel, days = step.panel(), step.study_days()
    rows = [panel.row(day) for day in days]
    cells = {"level": panel.levels[rows], "is_member": (panel.is_member & ~panel.is_gone)[rows]}
    members = long_rows({"date": days}, {"symbol": panel.symbols}, **cells).filter("is_member")  # type: ignore[arg-type]
    # A cap moves with the price until the next report. One that has expired does too, while most caps are current,
    # because leaving the member out would give it a target of zero.
    caps = members.join(_last_caps(step, attribute, days), on=["symbol", "date"], how="left").with_columns(
        market_cap=pl.col("level") * pl.col("per_level")
    )
    is_current = pl.col("market_cap").is_not_null() & ~pl.col("is_expired")
    is_enough = is_current.mean().over("date") >= _LEAST_SHARE
    step.write("market_caps", caps.filter(is_enough).drop_nulls("market_cap"), since=step.since)

    today = caps.filter(date=days[-1]).sort("symbol")
    if today.filter(is_enough).height:
        _note_gaps(step, today)
    elif lacking := today.filter(~is_current)["symbol"].to_list():
        step.note(
            f"No current market cap for {count(len(lacking), 'member')} of {len(today)}, so there is no size style "
            f"and no target for cap_weighted: {some(lacking)}."
        )
    if "cap_weighted" not in step.settings.strategies:
        step.note('There are market caps, so portfolios.strategies may have "cap_weighted".')


def _last_caps(step: AnalysisContext, attribute: str, days: list[date]) -> pl.DataFrame:
    """Returns the rows of `signals/last_caps.sql`, without the caps of a company whose ticker has passed to another."""
    known = step.query("signals/last_caps", attribute=attribute, days=days)
    handovers = known.join(step.query("ingest/handovers").rename({"date": "handed_over_on"}), on="symbol")
    ended = handovers.filter(pl.col("handed_over_on").is_between("known_on", "date", closed="right"))
    return known.join(ended, on=["symbol", "date"], how="anti")


def _note_gaps(step: AnalysisContext, today: pl.DataFrame) -> None:
    """Names the members that have no current cap, on a day when most members have one."""
    if missing := today.filter(pl.col("market_cap").is_null())["symbol"].to_list():
        step.note(
            f"No market cap for {count(len(missing), 'member')} of {len(today)}, so they are not in cap_weighted: "
            f"{some(missing)}."
        )
    if expired := today.filter("is_expired")["symbol"].to_list():
        step.note(
            f"The market cap of {count(len(expired), 'member')} of {len(today)} has expired, so the last known cap "
            f"goes on moving with the price: {some(expired)}."
        )


def _attribute(step: AnalysisContext) -> str | None:
    """The one that holds market caps in the universe's currency, if any does."""
    names = step.query("signals/attribute_names")["attribute"].to_list()
    in_currency = f"{MARKET_CAP}_{step.currency}".lower()
    if in_currency in names:
        return in_currency
    caps = [name for name in names if _CAP_IN_UNITS.fullmatch(name)]
    if caps and any(step.foreign_currencies):
        step.warn(
            f"The attribute {caps[0]} does not say which currency it is in, so there is no size style and "
            f"no cap_weighted. Convert it, and head it {in_currency}."
        )
        return None
    return min(caps, key=len, default=None)


MARKET_CAPS = Step(
    name="market_caps",
    work=compute_market_caps,
    settings=("attributes", "currency", "portfolios.rebalance", "strategies"),
    reads=(*PRICES, "attributes", "memberships", "symbols.currency", "universes.currency"),
    writes=("market_caps",),
    is_wanted=lambda settings: bool(settings.attributes),
)
