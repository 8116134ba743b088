"""What the user should know about a book that was accepted."""

import polars as pl

from eigenmart.books.account_checks import matched_checks
from eigenmart.books.checks import failures
from eigenmart.books.statement import Statement
from eigenmart.books.valuation import Valuation
from eigenmart.prices.exchanges import NEW_YORK, code_of_exchange, zone_of_symbol
from eigenmart.prices.spelling import nearest
from eigenmart.words import count, some, toml_text

_KIND_WORDS = {
    "security": "security line",
    "cash": "cash line",
    "option": "option line",
    "future": "line of futures or swaps",
    "other": "other line",
    "net_value": "stated net value",
}
_CHECK_WORDS = {
    "value": "values against shares times closes",
    "price": "prices against closes",
    "price_level": "the common level of prices",
    "total": "stated totals",
    "weight": "weights against values",
    "net_value": "the net value",
    "last_night": "the night before",
}


def describe_reading(statement: Statement) -> list[str]:
    lines = statement.lines
    days = (
        lines.filter(pl.col("is_dated") if "is_dated" in lines.columns else True)["date"].drop_nulls().unique().sort()
    )
    roles = ", ".join(f"{header!r} as {role}" for role, header in statement.headers.items() if role != "settlement")
    kinds = [count(n, words) for kind, words in _KIND_WORDS.items() if (n := lines.filter(kind=kind).height)]
    kinds += [count(statement.totals.height, "total")] * bool(statement.totals.height)
    dates = "no date, so it is tonight's book" if days.is_empty() else f"the date {days[0]}"
    dates = f"{len(days):,} snapshots from {days[0]} to {days[-1]}" if len(days) > 1 else dates
    return [f"It reads {roles}.", f"It has {', '.join(kinds)}, and {dates}."]


def describe_value(valuation: Valuation) -> str:
    """The newest snapshot."""
    lines = valuation.lines.filter(pl.col("date") == pl.col("date").max())
    first, weight, is_modelled = lines.row(0, named=True), pl.col("weight"), pl.col("underlying").is_not_null()
    size = f"{first['basis'] or 0:,.2f} {valuation.currency or ''}".rstrip()
    if first["is_of_gross"]:
        whole = f"Its net value is unknown, and its gross value is {size}"
    else:
        whole = f"Its net value is {size}" if first["basis"] else "It has weights alone"
    is_held, is_option = pl.col("kind") != "cash", pl.col("kind") == "option"
    parts = lines.select(
        long=weight.filter(is_modelled, ~is_option, weight > 0).sum(),
        short=weight.filter(is_modelled, ~is_option, weight < 0).sum(),
        options=weight.filter(is_option).sum(),
        cash=0 if first["is_of_gross"] else 1 - weight.filter(is_held).sum(),
    ).row(0, named=True)
    text = f"{whole}: " + (
        ", ".join(f"{name} {part:z.1%}" for name, part in parts.items() if part) or "nothing has prices"
    )
    apart = lines.filter(is_held, ~is_modelled, ~is_option).sort(weight.abs(), descending=True, maintain_order=True)
    if apart.height:
        names = some(apart["symbol"].unique(maintain_order=True).to_list())
        text += f", not modelled {apart['weight'].sum():z.1%} ({names})"
    return f"{text}."


def describe_checks(checks: pl.DataFrame) -> str:
    passed = dict(checks.filter("is_passed").group_by("check_name").len().iter_rows())
    if not (done := [f"{words} ({passed[name]:,})" for name, words in _CHECK_WORDS.items() if name in passed]):
        return "It has nothing to be checked against, such as values beside shares or a total."
    return f"It reconciles with these checks: {', '.join(done)}."


def notes_on(valuation: Valuation) -> list[str]:
    lines, notes = valuation.lines, []
    if lines["is_overruled"].any():
        notes.append("its percentages are not of the whole account, so its values count.")
    if apart := lines.filter("is_set_apart")["symbol"].unique().sort().to_list():
        notes.append(
            f"small lines whose prices are far from the closes of their tickers are not modelled: {some(apart)}."
        )
    denomination = valuation.denomination
    is_foreign = (
        lines["value_unit"].ne_missing(valuation.currency) & lines["has_value"] & lines["value_currency"].is_null()
    )
    if not denomination.is_stated and is_foreign.any() and denomination.base != valuation.statement.base_currency:
        notes.append(f"its values reconcile only in {denomination.words}, and are converted from that.")
    return notes


def unmatched_warning(valuation: Valuation, known: list[str]) -> str | None:
    """For a book of which most has no prices. `known` are the symbols that have some."""
    newest = valuation.lines.filter(pl.col("date") == pl.col("date").max())
    check = failures(matched_checks(newest))
    if check.is_empty():
        return None
    unmatched = newest.filter(pl.col("underlying").is_null(), kind="security").sort(
        pl.col("weight").abs(), descending=True
    )
    symbols = unmatched["symbol"].unique(maintain_order=True).to_list()
    text = f"Only {check['found'].item():.0%} of it has prices, which is too little to trade on."
    text += f" There are no prices for {some(symbols)}."
    if suggestions := unmatched["suggestion"].drop_nulls().unique(maintain_order=True).to_list():
        exchange = toml_text(code_of_exchange(zone_of_symbol(suggestions[0]) or NEW_YORK))
        return f"{text} The prices have {some(suggestions, 3)}. If those are meant, set exchange = {exchange}."
    return (
        f"{text} The nearest symbol to {symbols[0]} is {nearest(symbols[0], known)}. Add their prices, or if the "
        'tickers are in another column, name it as in columns = { symbol = "Ticker" }.'
    )
