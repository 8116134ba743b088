"""The members' market caps on the days that get targets, which give the size style and `cap_weighted`."""

import re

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
    known = step.query("signals/last_caps", attribute=attribute, days=days)
    # Between two reports, a cap moves with the price.
    caps = members.join(known, on=["symbol", "date"], how="left").with_columns(
        market_cap=pl.col("level") * pl.col("per_level")
    )
    is_enough = pl.col("market_cap").is_not_null().mean().over("date") >= _LEAST_SHARE
    step.write("market_caps", caps.filter(is_enough).drop_nulls("market_cap"), since=step.since)

    today = caps.filter(date=days[-1])
    if missing := today.filter(pl.col("market_cap").is_null())["symbol"].sort().to_list():
        effect = "they are not in cap_weighted" if today.select(is_enough).item(0, 0) else "there is no size style"
        step.note(f"No market cap for {count(len(missing), 'member')} of {len(today)}, so {effect}: {some(missing)}.")
    if "cap_weighted" not in step.settings.strategies:
        step.note('There are market caps, so portfolios.strategies may have "cap_weighted".')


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
