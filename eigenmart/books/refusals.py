"""Says which check a book fails, with the settings lines that would decide it."""

from typing import Any

import polars as pl

from eigenmart.books.checks import NO_CHECKS
from eigenmart.books.statement import Statement
from eigenmart.errors import UserError
from eigenmart.words import toml_text

Row = dict[str, Any]
_SAME_FACTOR = 0.02


class UnreconciledError(UserError):
    """No reading of a positions file fits, or several do. `checks` are those of the default reading."""

    def __init__(self, message: str, checks: pl.DataFrame = NO_CHECKS) -> None:
        super().__init__(message)
        self.checks = checks


def is_off_by_one_factor(refusal: UserError) -> bool:
    """Whether the shares and the closes explain several values but for a common factor, such as an exchange rate."""
    checks = refusal.checks if isinstance(refusal, UnreconciledError) else NO_CHECKS
    factors = checks.filter(check_name="value").select(pl.col("found") / pl.col("expected")).to_series()
    return len(factors) > 1 and bool(((factors / factors.median() - 1).abs() < _SAME_FACTOR).all())


def explain_failure(
    failed: pl.DataFrame, lines: pl.DataFrame, statement: Statement, home: str | None, file: str
) -> str:
    """A common factor explains the single lines that fail with it, so it comes first."""
    check = failed.sort(pl.col("check_name") != "price_level", maintain_order=True).row(0, named=True)
    place = file if check["line"] is None else f"{file}, line {check['line']}"
    day = f" on {check['date']}" if lines["date"].n_unique() > 1 else ""
    name, money = check["check_name"], f" {home}" if home else ""
    if name == "price_level":
        cause = _other_level(check, statement, home)
    elif name in ("value", "price"):
        cause = _other_price(check, statement, money)
    elif name == "total":
        cause = _other_total(check, statement, money)
    elif name == "weight":
        cause = (
            f"its weight is {check['found']:.2%}, but its value makes it {check['expected']:.2%}. If the values are "
            'right, set columns = { weight = "" }. If the weights are, set columns = { value = "", shares = "" }.'
        )
    else:
        cause = _other_net_value(check, lines, money)
    return f"{place} does not reconcile{day}: {cause}"


def _trust_the_shares(statement: Statement) -> str:
    roles = [role for role in ("weight", "value", "price") if role in statement.headers]
    return "To value its shares at the closes, set columns = { " + ", ".join(f'{role} = ""' for role in roles) + " }."


def _other_level(check: Row, statement: Statement, home: str | None) -> str:
    which = "its lines" if check["subject"] in ("all", home) else f"its listings in {check['subject']}"
    return (
        f"{which} are worth {check['found']:.4g} times their shares at the closes. If the values are in another "
        'currency, name it, as in currency = "SEK". If the tickers are of another exchange, name that, as in '
        f'exchange = "XLON". If the export is old, export it again. {_trust_the_shares(statement)}'
    )


def _other_price(check: Row, statement: Statement, money: str) -> str:
    symbol = check["subject"]
    if check["check_name"] == "price":
        last_cure = 'If the prices are what you paid, set columns = { price = "" }.'
    else:
        last_cure = _trust_the_shares(statement)
    return (
        f"the shares of {symbol} are worth {check['expected']:,.2f}{money} at its close, but the file's "
        f"{check['check_name']} makes them {check['found']:,.2f}. Check the line, and whether the export is from "
        f'before a split. If the line is another security, set classes = {{ {toml_text(symbol)} = "other" }}, or name '
        f'the exchange of the tickers, as in exchange = "XLON". {last_cure}'
    )


def _other_total(check: Row, statement: Statement, money: str) -> str:
    total = statement.totals.filter(line=check["line"]).row(0, named=True)
    spec, money = (".2%", "") if total["value"] is None else (",.2f", money)
    if total["label"] is None:
        return (
            f"the symbol is missing, and its amount is no total of the other lines, which add up to "
            f"{check['expected']:{spec}}{money}. Fill in the symbol, or delete the row."
        )
    label = toml_text(total["label"])
    return (
        f"{label} is {check['found']:{spec}}{money}, but the lines add up to {check['expected']:{spec}}. A line may be "
        "missing, counted twice or of the wrong sign. If the rest is cash that the file does not list, set "
        f'classes = {{ {label} = "net value" }}. If the row is no total of these lines, set '
        f'classes = {{ {label} = "ignore" }}. Any other row can be left out in the same way.'
    )


def _other_net_value(check: Row, lines: pl.DataFrame, money: str) -> str:
    whose = "the account" if check["subject"] == "all" else f"the account {check['subject']}"
    difference = f"{check['found']:,.2f}{money}, but its lines and cash add up to {check['expected']:,.2f}"
    doubt = "A line may be missing, counted twice or of the wrong sign."
    if not check["is_of_all"]:
        return (
            f'its weights put {whose} at {difference}. {doubt} If the lines are right, set columns = {{ weight = "" }}.'
        )
    cash = toml_text(lines.filter(kind="cash")["symbol"][0])
    return (
        f"it states the net value of {whose} as {difference}. {doubt} If the lines are right, set "
        'columns = { net_value = "" }. If cash is whatever the positions leave of the net value, set '
        f'classes = {{ {cash} = "ignore" }}.'
    )
