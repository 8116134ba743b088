"""Tells a list of trades or orders from one of positions by what its cells say, under whatever header."""

import re
from dataclasses import replace

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.holdings.classes import TRADE_WORD, Classes, as_set
from eigenmart.readers.holdings.tables import Table
from eigenmart.words import toml_text

_RATING = re.compile(r"rating|recommend|analyst|consensus|signal|opinion|view|advice", re.IGNORECASE)
_EXPORT = "Export the positions instead."


def with_actions(table: Table, classes: Classes, is_action_set: bool) -> Table:
    """A column of words such as Buy and Sell is one of actions, or of sides if `classes` says what its words mean."""
    named = {column for role in ("symbol", "name", "underlying") for column in table.roles.get(role, [])}
    for column, header in enumerate(table.header):
        if not table.has_amounts or column in named or _RATING.search(header):
            continue
        cells = table.rows[str(column)].drop_nulls().unique()
        is_action = _is_action(cells) if column in table.roles.get("side", []) else cells.str.contains(TRADE_WORD)
        is_advice = cells.str.contains("(?i)^hold$").any() and column not in table.roles.get("action", [])
        if is_advice or not is_action.any():
            continue
        roles = {role: own for role, found in table.roles.items() if (own := [i for i in found if i != column])}
        if as_set(cells.filter(is_action), classes).null_count() == 0:
            return replace(table, roles=roles | {"side": [column]})
        if not is_action_set:
            return replace(table, roles=roles | {"action": [column]})
    return table


def _is_action(cells: pl.Series) -> pl.Series:
    """Beside a B for buy, an S is a sale."""
    return cells.str.contains(TRADE_WORD) | (cells.is_in(["B", "S"]) & ("B" in cells))


def lists_trades(table: Table) -> str:
    """The refusal of a table that has a column of actions."""
    column = table.roles["action"][0]
    cells = table.rows[str(column)].drop_nulls().unique(maintain_order=True)
    cure = 'columns = { action = "" }'
    if (words := cells.filter(_is_action(cells)).to_list()) and not table.may_be_advice:
        sides = (
            f'{toml_text(word)} = "{"short" if re.match("(?i)(you )?[sv卖]", word) else "long"}"' for word in words
        )
        cure = f"classes = {{ {', '.join(sides)} }}"
    return (
        f"{table.grid.name} has a column {table.header[column]!r}, so it lists trades or orders. {_EXPORT} "
        f"If these are positions, set {cure}."
    )


def refuse_round_trips(lines: pl.DataFrame, file: str) -> None:
    """Lots are all bought or all sold short. Dated lines of both signs in one symbol are trades."""
    shares, held = pl.col("shares"), lines.filter("is_acquired", kind="security")
    both = held.filter(((shares > 0).any() & (shares < 0).any()).over("date", "account", "symbol"))
    if both.height:
        raise UserError(
            f"{file}, line {both['line'][0]}: {both['symbol'][0]} is both bought and sold, so the file lists trades. "
            f'{_EXPORT} If it has every trade since the account was opened, set columns = {{ action = "" }}.'
        )
