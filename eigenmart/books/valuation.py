"""Values and checks a statement under one answer to the question which currency its values are in."""

from dataclasses import dataclass

import polars as pl

from eigenmart.books import account_checks, value_checks
from eigenmart.books.accounts import MAX_LEVERAGE, with_exposures, with_weights
from eigenmart.books.checks import NO_CHECKS, failures
from eigenmart.books.currencies import Denomination, with_currencies, with_rates
from eigenmart.books.line_values import in_money, with_share_prices
from eigenmart.books.quotes import Quotes
from eigenmart.books.refusals import explain_failure
from eigenmart.books.statement import Statement
from eigenmart.books.total_checks import total_checks


@dataclass(frozen=True)
class Terms:
    """What all readings of one file share."""

    file: str
    nav: float | None
    quotes: Quotes


@dataclass(frozen=True)
class Valuation:
    statement: Statement
    denomination: Denomination
    currency: str | None  # of the results
    lines: pl.DataFrame  # with their values, weights and exposures, and without the stated net values
    checks: pl.DataFrame
    refusal: str | None  # why this reading cannot be right


def value_statement(
    statement: Statement, lines: pl.DataFrame, denomination: Denomination, home: str | None, terms: Terms
) -> Valuation:
    """`lines` are the statement's, with their listings, closes and currencies."""
    lines = value_checks.with_verdicts(with_share_prices(with_rates(lines, home, terms.quotes)))
    checks = [value_checks.line_checks(lines), value_checks.level_checks(lines)]
    lines = in_money(lines.with_columns(misfit=value_checks.misfits(lines)))
    checks.append(_total_checks(statement, lines, denomination, home, terms.quotes))
    lines = with_exposures(with_weights(lines, terms.nav, statement.has_weights_by_account))
    checks += [account_checks.weight_checks(lines), account_checks.net_value_checks(lines)]
    found = pl.concat(checks)
    refusal = _unconverted(lines, home, terms.file)
    if not refusal and (failed := failures(found)).height:
        refusal = explain_failure(failed, lines, statement, home, terms.file)
    return Valuation(statement, denomination, home, lines, found, refusal or _unknown_size(lines, terms.file))


def _total_checks(
    statement: Statement, lines: pl.DataFrame, denomination: Denomination, home: str | None, quotes: Quotes
) -> pl.DataFrame:
    if statement.totals.is_empty():
        return NO_CHECKS
    nothing = pl.lit(None, pl.String)
    totals = statement.totals.with_columns(underlying=nothing, cash_currency=nothing)
    totals = with_currencies(totals, denomination, home, quotes)
    return total_checks(lines, with_rates(totals, home, quotes, ["value_unit"]))


def _unconverted(lines: pl.DataFrame, home: str | None, file: str) -> str | None:
    needs_rate = pl.col("has_value") | (pl.col("kind") == "cash")
    unconverted = lines.filter(pl.col("weight").is_null(), needs_rate, pl.col("value_unit_rate").is_null())
    if unconverted.is_empty():
        return None
    line, code = unconverted.select("line", "value_unit").row(0)
    return (
        f"{file}, line {line} is in {code}, and there is no rate from that to {home} on its day. Give the universe "
        'fx = "yahoo" or a file of rates. If the values are all in '
        f'{home}, whatever the currency of each listing, set columns = {{ currency = "" }}.'
    )


def _unknown_size(lines: pl.DataFrame, file: str) -> str | None:
    if lines["is_unscaled"].any():
        return (
            f"{file} gives weights for each of several accounts, and no values that say how large each is. "
            'Add a column of values, or make a book of each with account = "...".'
        )
    is_unweighted = pl.col("weight").is_null() & pl.col("value").is_not_null() & (pl.col("kind") != "cash")
    for line in lines.filter(is_unweighted)["line"].head(1):
        return (
            f"{file}, line {line} has no weight, and nothing says how large the account is. "
            "Give the line a weight, or set nav = ... to the account's net value."
        )
    sizes = lines.group_by("date").agg(pl.col("account_value").first(), pl.col("weight").abs().sum()).sort("date")
    for day, net, gross in sizes.rows():
        if net is not None and (net <= 0 or gross > MAX_LEVERAGE):
            return (
                f"{file}: on {day} the account's net value comes to {net:,.0f}, which cannot carry its positions. "
                "Check that the file has all the cash, with that from short sales, or set nav = ... in whole units."
            )
    return None
