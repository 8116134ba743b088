"""Tells securities from cash, options, futures and what has no ticker."""

import re
from collections.abc import Collection, Iterator

import polars as pl

from eigenmart.books.statement import UNITS, Doubt, Proof
from eigenmart.readers.headers import CURRENCIES
from eigenmart.readers.holdings.classes import (
    CLASS_ROLES,
    MAY_BE_A_FUND,
    MAY_BE_SHORT,
    TRADE_WORD,
    Classes,
    as_set,
    meanings,
    of_rows,
    sides,
)
from eigenmart.readers.holdings.options import OPTION, OPTION_IN_OTHER_FORM, OPTION_IN_WORDS
from eigenmart.readers.records import Records
from eigenmart.words import toml_text

# Five letters that end in XX are an American money fund, and Fidelity stars the fund that it sweeps cash into.
CASH_SYMBOL = (
    rf"(?i)^(\$|\$?cash([^a-z].*)?|.*[^a-z]cash|fcash|\w+ ?\*\*|fdic\d*|[a-z]{{3}}xx|mmda\d*|"
    rf"({CURRENCIES}) curncy|cur:\w+|pending( activity)?|margin( loan| debit)?( balance)?|debit balance|"
    r"(bank )?sweep|money market.*|liquidität|现金)$"
)
_CASH_NAME = (
    r"(?i)\bcash\b|money m(ar)?ke?t|liquidity fund|\bsweep\b|\bdeposits?\b|pending|liquidität|现金|"
    r"^(us |u\.s\. )?dollars?$|^euros?$|^(japanese )?yen$|^(british )?pound( sterling)?$|^swiss franc$"
)
# A future such as /ESZ4, or a position in a pair of currencies, which is also held on margin.
_FUTURE = rf"^(/\w+|\w+ ?[FGHJKMNQUVXZ]\d\d? (Index|Comdty)|({CURRENCIES})/({CURRENCIES}))$"
# A label that is made of these words alone names no security.
_FIGURE_WORD = (
    r"(margin|maintenance|initial|requirements?|(un)?reali[sz]ed|gains?|loss(es)?|profit|cost|basis|borrowed|loan|"
    r"debit|credit|balance|equity|portfolio|account|net|day's|change|excess|income|invested|amount|value)"
)
_FIGURE = rf"(?i)^{_FIGURE_WORD}(\W+{_FIGURE_WORD})+\W*$|^(equity|portfolio|borrowed|loan|balance|profit)$"
_PART_OF_CASH = r"(?i)\b(settled|available|withdraw\w*|reserved|restricted|opening|previous|prior|beginning)\b"
_SIDES = ["long", "short"]
_SYMBOL, _NAME, _KIND, _CLASS = pl.col("symbol"), pl.col("name"), pl.col("kind"), pl.col("class")


def _has(column: pl.Expr, pattern: str) -> pl.Expr:
    return column.str.contains(pattern).fill_null(False)


def with_kinds(lines: pl.DataFrame, records: Records, classes: Classes, priced: Collection[str]) -> pl.DataFrame:
    """Adds `kind` and `underlying`. `priced` are the symbols that the user's own files have prices for."""
    given = [meaning.replace(_SIDES, None) for meaning in of_rows(lines, classes)]
    lines = lines.with_columns(
        given=pl.coalesce(given), **{"class": pl.coalesce(*given, *(meanings(lines[role]) for role in CLASS_ROLES))}
    )
    lines = lines.with_columns(is_cash=_is_cash(lines, records, priced))

    is_option = _SYMBOL.str.contains(OPTION).fill_null(False) | (_CLASS == "option")
    is_option |= _NAME.str.extract_groups(OPTION).struct["root"].eq_missing(_SYMBOL) & _SYMBOL.is_not_null()
    is_option |= _has(_SYMBOL, OPTION_IN_OTHER_FORM) | _has(_NAME, OPTION_IN_WORDS)
    is_option |= _has(pl.col("right"), "(?i)^[cp]") | (pl.col("strike") > 0)
    # A swap on shares pays the move of its notional, as a future does.
    is_on_shares = (_CLASS == "swap") & pl.col("shares").is_not_null()
    # Only a contract that is settled every day has a count and a price, and no value.
    is_settled = (pl.col("value") == 0) & ((pl.col("shares") * pl.col("price")).abs() > 1)
    is_future = (_CLASS == "future") | is_on_shares | _has(_SYMBOL, _FUTURE)
    is_future |= is_settled & _has(_SYMBOL, r"\d") & ~_SYMBOL.is_in(list(priced)) & pl.col("given").is_null()
    kinds = {
        "other": pl.col("given").is_in(["other", "bond"]),
        "option": is_option & pl.col("given").is_in(["stock", "cash", "future"]).fill_null(False).not_(),
        "cash": pl.col("is_cash"),
        "future": is_future & _SYMBOL.is_not_null(),
        "security": _SYMBOL.is_not_null()
        & pl.col("maturity").is_null()
        & ~_CLASS.is_in(["other", "swap"]).fill_null(False),
    }
    found = (pl.when(holds).then(pl.lit(kind)) for kind, holds in kinds.items())
    lines = lines.with_columns(kind=pl.coalesce("kind", *found, pl.lit("other")))

    # A bond is counted by its face value, and priced in percent of that.
    has_no_ticker = _SYMBOL.is_null() | _has(_SYMBOL, r"^([A-Z]{2})?\w{8}\d{1,2}$")
    is_bond = pl.col("maturity").is_not_null() | (pl.col("given") == "bond")
    is_bond |= has_no_ticker & ((_CLASS == "bond") | _has(_NAME, r"\d%"))
    is_currency = (_KIND == "cash") & _has(_SYMBOL, f"^({CURRENCIES})$")
    remark = pl.coalesce("maturity", "asset_class", pl.lit("other"))
    return lines.with_columns(
        multiplier=pl.coalesce("multiplier", pl.when(is_on_shares).then(1)),
        price=pl.col("price") / pl.when(is_bond, _KIND != "cash").then(100).otherwise(1),
        value_currency=pl.coalesce(
            pl.when(is_currency, pl.col("value_currency").is_null()).then(_SYMBOL), "value_currency"
        ),
        cash_currency=pl.when(_KIND == "cash").then(
            pl.coalesce(pl.col(role).str.extract(rf"\b({CURRENCIES})\b") for role in ("symbol", "name", "heading"))
        ),
        symbol=pl.when(_KIND == "other", _SYMBOL.is_not_null())
        .then(pl.format("{} ({})", _SYMBOL, remark))
        .otherwise(pl.coalesce(_SYMBOL, _NAME, "id", pl.when(_KIND == "cash").then(pl.lit("Cash")))),
        underlying=pl.when(_KIND.is_in(["security", "future"])).then(_SYMBOL),
    )


def _is_cash(lines: pl.DataFrame, records: Records, priced: Collection[str]) -> pl.Series:
    """Cash is at par. A line that is called cash, and may be a stock, is refused unless its price tells."""
    price = pl.coalesce(pl.when(pl.col("shares") != 0).then(pl.col("value") / pl.col("shares")), "price")
    is_at_par, is_traded = ((price - 1).abs() < 0.01).fill_null(False), ((price - 1).abs() >= 0.01).fill_null(False)
    is_classed = _CLASS.eq_missing("cash")
    is_called_cash = is_classed | _has(_NAME, _CASH_NAME)
    # CASH and USD are tickers too, and so are NOK and other currencies' codes.
    may_be_ticker = _has(_SYMBOL, "^(CASH|USD|EUR|GBP|CHF|JPY)$") & ~is_called_cash & ~is_at_par
    is_currency, is_cash_symbol = _has(_SYMBOL, f"^({CURRENCIES})$"), _has(_SYMBOL, CASH_SYMBOL)
    is_cash = (
        pl.when(pl.col("given").is_not_null())
        .then(pl.col("given") == "cash")
        .when(may_be_ticker)
        .then(~is_traded & _NAME.is_null())
        .when(is_currency)
        .then(is_called_cash | is_at_par | _SYMBOL.eq_missing(pl.col("currency")))
        .when(_SYMBOL.is_null())
        .then(is_called_cash | is_at_par)
        .otherwise(is_cash_symbol | (is_classed & ~is_traded) | (is_called_cash & is_at_par))
    )
    is_priced = _SYMBOL.is_in(list(priced))
    is_classed_ticker = is_classed & ~is_cash_symbol & ~is_currency & ~is_at_par & ~_has(_NAME, _CASH_NAME)
    # Yahoo may have prices for any ticker.
    is_classed_ticker &= is_priced if priced else _has(_SYMBOL, "^[A-Z]{1,5}$")
    unclear = lines.filter(
        is_cash, _KIND.is_null(), pl.col("given").is_null(), (may_be_ticker & is_priced) | is_classed_ticker
    )
    for line, symbol in unclear.select("line", "symbol").head(1).rows():
        settings = (f'classes = {{ {toml_text(symbol)} = "{meaning}" }}' for meaning in ("cash", "stock"))
        what = "this may be cash, or the stock of that ticker. Set {} or {}.".format(*settings)
        raise records.body.problem(line, records.roles["symbol"], what)
    return lines.select(is_cash).to_series()


def possible_figures(lines: pl.DataFrame, file: str) -> list[Doubt]:
    """A label with only an amount of money may be a figure about the account, such as its margin requirement."""
    has_other_cash = (_KIND == "cash").sum().over("date", "account") > 1
    is_figure = pl.when(_KIND == "cash").then(_has(_SYMBOL, _PART_OF_CASH) & has_other_cash)
    is_bare = pl.coalesce("shares", "price", "id", "given").is_null() & (pl.col("value") != 0)
    found = lines.filter(
        is_bare, _KIND.is_in(["cash", "security", "other"]), is_figure.otherwise(_has(_SYMBOL, _FIGURE))
    )
    if found.is_empty():
        return []
    labels = found["symbol"].unique(maintain_order=True)
    ignored = ", ".join(f'{toml_text(label)} = "ignore"' for label in labels)
    question = (
        f"{file}, line {found['line'][0]}: {labels[0]!r} may be a figure about the account, and not a part of it. No "
        f"total settles that. To pass over such rows, set classes = {{ {ignored} }}. The other meanings are "
        '"cash", which is negative if it is owed, "net value", and "other" for an asset that has no prices.'
    )
    return [Doubt(question, ("total", "weights"))]


def unknown_classes(lines: pl.DataFrame, records: Records, classes: Classes) -> Iterator[Doubt]:
    """An unknown word may mean a short position, cash or a derivative. The line is a long stock if it adds up."""
    positions, headers = lines.filter(_KIND.is_in(["security", "other"])), records.body.header
    has_signs = positions.select((pl.coalesce("shares", "value", "weight") < 0).any()).item()
    for role in CLASS_ROLES:
        cells = lines[role]
        is_known = pl.coalesce(as_set(cells, classes), meanings(cells), sides(cells, False)).is_not_null()
        is_open = (
            ~is_known & pl.col(role).is_not_null() & pl.col("given").is_null() & _KIND.is_in(["security", "other"])
        )
        words = lines.filter(is_open).group_by(role, maintain_order=True).agg("line").rows()
        same_column = [other for other in CLASS_ROLES if headers[records.roles[other]] == headers[records.roles[role]]]
        # A value cannot show a sign, so it proves nothing where the column may be what tells long from short.
        initials = set(positions[role].drop_nulls().str.head(1).str.to_uppercase())
        may_be_side = "position_type" in same_column and initials == {"L", "S"} and not has_signs
        as_stocks = ", ".join(f'{toml_text(word)} = "stock"' for word, _ in words)
        passed_over = ", ".join(f'{other} = ""' for other in same_column)
        for word, numbers in words:
            proofs: tuple[Proof, ...] = ("total", "weights", "values")
            is_negative = positions.filter(pl.col(role) == word).select((pl.coalesce(*UNITS) < 0).all()).item()
            if re.search(TRADE_WORD, word) or (re.search(MAY_BE_SHORT, word) and not is_negative):
                proofs = ()
            elif re.search(MAY_BE_A_FUND, word):
                proofs = ("values",)
            elif len(word) <= 2:
                proofs = ("total",)
            elif may_be_side:
                proofs = ("total", "weights")
            what = (
                f"what {word!r} means is not known, and the file's sums do not settle it. For a stock or fund that you "
                f'hold long, set classes = {{ {as_stocks} }}. The other meanings are "short", "cash", "option", '
                f'"future", "bond" and "other". If the column has only labels, set columns = {{ {passed_over} }}.'
            )
            yield Doubt(str(records.body.problem(numbers[0], records.roles[role], what)), proofs, tuple(numbers))
