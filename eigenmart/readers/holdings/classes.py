"""What the words in a column of types, classes or sides mean. The book's `classes` setting comes first."""

import re
import unicodedata
from collections.abc import Mapping

import polars as pl

Classes = Mapping[str, str]
CLASS_ROLES = ("asset_class", "position_type")

TRADE_WORD = (
    r"(?i)^(you )?(buy|sell|bought|sold|bot|sld|purchased?|sale|bto|stc|sto|kauf|verkauf|köp|köpt|sälj|sålt|"
    r"achat|vente|koop|verkoop|compra|venta|venda|买入|卖出)([ _-](to[ _](open|close|cover)|short|market|limit))?$"
)
# These name derivatives, and also kinds of fund, so the line's own figures must tell.
MAY_BE_A_FUND = r"(?i)managed futures|covered calls?|put.?writ|options?\W(income|strateg|overlay|based|trading|writing)"
# The first that matches counts, so that Cash Equity is a stock, an Equity Option an option and a Bond Fund a stock.
_MEANINGS = (
    ("cash", r"money m(ar)?ke?t|\bmmf\b|\bsweep\b|collateral|(cash|liquidity) funds?\b"),
    ("stock", r"\b(etfs?|etps?|etns?|funds?|fonds?|trusts?|mf|cef)\b"),
    (None, MAY_BE_A_FUND),
    ("option", r"\b(opt|options?|optionen|fop|calls?|puts?)\b"),
    ("swap", r"^cfds?$|contracts? for difference|^(equity|total return) swaps?$"),
    ("future", r"\bfut(ures?)?\b"),
    ("other", r"\b(warrants?|war|swaps?|forwards?|rights?|structured)\b"),
    (
        "stock",
        r"\b(equit(y|ies)|stocks?|stk|shares?|common|ordinary|preferred|adrs?|gdrs?|reits?|eq|cs|aktien?|actions?)\b|"
        r"crypto|^securit(y|ies)$|股票",
    ),
    ("bond", r"\b(bonds?|fixed|bills?|notes?|treasur(y|ies)|cds?|debt|anleihen?|municipals?)\b"),
    ("cash", r"\bcash\b|currenc|^forex$|^fx$|deposit|liquidität|现金"),
    # These describe a holding, and do not say how it is held.
    (
        "stock",
        r"\b(cap|growth|value|blend|core|income|dividend|domestic|international|global|emerging|developed|us|"
        r"real estate|commodit(y|ies)|gold|alternatives?|margin|financing|other|government|"
        r"(long|short).(term|duration))\b",
    ),
)
_HELD = (
    r"(stocks?|equit(y|ies)|securit(y|ies)|common|preferred|shares?|positions?|sales?|sell|sold|options?|calls?|puts?|"
    r"futures?|margin)"
)
_SHORT = rf"^({_HELD}\W+)*(shorts?|written|leer|leerverkauf)(\W+{_HELD})*\W*$"
# Unlike Short Term and Ultra Short Bond, such a word may name a side.
MAY_BE_SHORT = r"(?i)\bshorts?\b"
_SHORT_IN_TIME = r"\b(long|term|duration|dated|bonds?|government|treasur(y|ies)|maturity|income|credit)\b"
_FINANCING = {"cash", "margin", "short", "financing"}


def _folded(cells: pl.Series) -> dict[str, str]:
    return {cell: " ".join(cell.casefold().replace("_", " ").split()) for cell in cells.drop_nulls().unique()}


def _as_cell(name: str) -> str:
    """Returns a key of the `classes` setting in lower case and Unicode's NFC form, to compare with a file's cells."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def as_set(cells: pl.Series, classes: Classes) -> pl.Series:
    """The class that the setting gives each cell, or null."""
    given = {_as_cell(name): meaning for name, meaning in classes.items()}
    found = {cell: given.get(cell.casefold()) for cell in cells.drop_nulls().unique()} if given else {}
    return cells.replace_strict(found, default=None, return_dtype=pl.String)


def of_rows(rows: pl.DataFrame, classes: Classes) -> list[pl.Series]:
    """What the setting says of each row's symbol, name and types. A type such as C does not mean the ticker C."""
    types = {cell.casefold() for role in (*CLASS_ROLES, "side") for cell in rows[role].drop_nulls().unique()}
    of_labels = {name: meaning for name, meaning in classes.items() if _as_cell(name) not in types}
    labels = [as_set(rows[role], of_labels) for role in ("symbol", "name")]
    return [*labels, *(as_set(rows[role], classes) for role in CLASS_ROLES)]


def meanings(cells: pl.Series) -> pl.Series:
    """Each cell's class, or null for a word that is not known."""
    folded = _folded(cells)
    # A column that has only these words says how positions are financed, and not what they are.
    if _FINANCING.issuperset(folded.values()):
        return cells.replace_strict(dict.fromkeys(folded, "stock"), default=None, return_dtype=pl.String)
    found = {cell: _meaning(text) for cell, text in folded.items()}
    return cells.replace_strict(found, default=None, return_dtype=pl.String)


def _meaning(text: str) -> str | None:
    if re.search(MAY_BE_SHORT, text) and not (re.search(_SHORT, text) or re.search(_SHORT_IN_TIME, text)):
        return None
    return next((name for name, pattern in _MEANINGS if re.search(pattern, text)), None)


def sides(cells: pl.Series, is_column_of_sides: bool) -> pl.Series:
    """`long`, `short` or null. S may also mean stock, so it is a side only beside an L or under a header of sides."""
    folded = _folded(cells)
    letters = {"l": "long", "s": "short"} if is_column_of_sides or "l" in folded.values() else {}
    found = {
        cell: "short" if re.search(_SHORT, text) else "long" if text == "long" else letters.get(text)
        for cell, text in folded.items()
    }
    return cells.replace_strict(found, default=None, return_dtype=pl.String)
