"""Values a statement's lines at the stored closes and rates."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.portfolios.accounts import MAX_LEVERAGE, with_exposures, with_weights
from eigenmart.portfolios.line_values import in_money
from eigenmart.prices.currencies import FOREIGN_CASH, main_unit
from eigenmart.tasks.context import IngestContext
from eigenmart.tasks.ingest.books.currencies import own_currency, with_currencies, with_rates
from eigenmart.tasks.ingest.books.files import BookFile, Record, added_up
from eigenmart.tasks.ingest.books.record import Night, dated
from eigenmart.tasks.ingest.books.share_counts import with_closes, with_counts_after_splits, with_traded_closes
from eigenmart.tasks.ingest.inputs import Inputs
from eigenmart.tasks.ingest.rates import Conversion, rates_of_currency
from eigenmart.words import some

# A close that is older than this values no shares.
_OLDEST_CLOSE = timedelta(days=400)
_MOST_PRICE_GAP = 1.5


def value_statement(
    step: IngestContext,
    inputs: Inputs,
    conversion: Conversion,
    book: BookFile,
    night: Night,
    note: Callable[[str], None],
) -> Record:
    """The book's statement, as of that night."""
    if isinstance(book.statement, UserError):
        raise book.statement
    statement = dated(book.statement, night, note)
    file, unit = book.settings.file, statement.unit
    lines = statement.lines.with_columns(is_past=pl.col("is_dated") & (pl.col("date") < night.last_day))
    before = book.stored.where(pl.col("date") < lines["date"].min()).where(pl.col("date") == pl.col("date").max())
    first_day: date = min([*before.snapshots["date"], *lines["date"].unique()])
    symbols = lines["underlying"].drop_nulls().unique().to_list()
    prices = step.query("ingest/held_prices", symbols=symbols, since=first_day - _OLDEST_CLOSE)
    lines = with_closes(lines, prices)
    if unit == "shares":
        lines = with_counts_after_splits(with_traded_closes(step, inputs, book, lines), before, prices, note)

    currency = inputs.listings.currency or own_currency(statement)
    lines = with_currencies(lines, statement.base_currency, currency, inputs.listings.by_symbol)
    lines = in_money(with_rates(lines, currency, inputs.last_day, partial(rates_of_currency, step, inputs, conversion)))
    lines = with_exposures(with_weights(lines, book.settings.nav, statement.has_weights_by_account))
    _refuse_unknown_sizes(lines, currency, file)
    _note_doubts(lines, currency, note)

    # The model has no returns for a currency alone.
    is_foreign_cash = (pl.col("kind") == "cash") & ~pl.col("value_unit").is_in([currency, main_unit(currency or "")])
    lines = lines.with_columns(
        amount=unit,
        kind=pl.when(is_foreign_cash).then(pl.lit("currency")).otherwise("kind"),
        symbol=pl.when(is_foreign_cash).then(FOREIGN_CASH + pl.col("value_unit")).otherwise("symbol"),
    )
    held = pl.col("value").filter(pl.col("kind") != "cash")
    snapshots = lines.group_by("date").agg(
        pl.col("is_dated", "account_value", "account_value_source", "is_of_gross").first(),
        gross_value=pl.when(pl.col("basis").first().is_not_null()).then(held.abs().sum()),
    )
    return Record(snapshots.with_columns(unit=pl.lit(unit), currency=pl.lit(currency, pl.String)), added_up(lines))


def _note_doubts(lines: pl.DataFrame, currency: str | None, note: Callable[[str], None]) -> None:
    if lines["is_overruled"].any():
        note("its percentages are not of the whole account, so its values count.")
    if unsaid := lines.filter("is_currency_open", ~pl.col("has_fractions"))["symbol"].unique().sort().to_list():
        note(f"nothing names the currency of the values of {some(unsaid)}, so they are taken to be in {currency}.")
    # The surest sign that a ticker means another company or another currency to the broker.
    price = pl.col("value") / pl.col("shares")
    gap = (price / pl.col("close")).abs().log().abs()
    odd = lines.filter("has_value", ~pl.col("is_past"), gap > np.log(_MOST_PRICE_GAP), gap.is_finite(), kind="security")
    listed = [
        f"{symbol} at {own:,.2f}, not {close:,.2f}"
        for symbol, own, close in odd.select("symbol", price, "close").rows()
    ]
    if listed:
        note(f"it values shares far from their last close: {some(listed, 3, '; ')}. Check their tickers.")


def _refuse_unknown_sizes(lines: pl.DataFrame, currency: str | None, file: str) -> None:
    unconverted = lines.filter(
        pl.col("weight").is_null(), pl.col("has_value") | (pl.col("kind") == "cash"), pl.col("value_rate").is_null()
    )
    if unconverted.height:
        line, code = unconverted.select("line", "value_unit").row(0)
        raise UserError(
            f"{file}, line {line} is in {code}, and there is no rate from that to {currency} on its day. "
            'Set fx = "yahoo" or name a file of rates, or export the values in one currency.'
        )
    if lines["is_unscaled"].any():
        raise UserError(
            f"{file} gives weights for each of several accounts, and no values that say how large each is. "
            "Add a column of values, or make a book of each with `account`."
        )
    is_yen_like = pl.col("is_currency_open") & (pl.col("own_rate") < 0.2) & ~pl.col("has_fractions")
    is_most = pl.col("value").abs().filter(is_yen_like).sum() > pl.col("value").abs().sum() / 2
    is_unweighted = pl.col("weight").is_null() & pl.col("value").is_not_null() & (pl.col("kind") != "cash")
    for line, code in lines.filter(is_yen_like, is_most.over("date")).select("line", "own").head(1).rows():
        raise UserError(
            f"{file}, line {line} has a value that may be in {code} or in {currency}. "
            f"Add a column of currencies or of shares, or head the values value ({currency})."
        )
    for line in lines.filter(is_unweighted)["line"].head(1):
        raise UserError(
            f"{file}, line {line} has no weight, and nothing says how large the account is. Give it one, or set `nav`."
        )
    for day, net, gross in (
        lines.group_by("date").agg(pl.col("account_value").first(), pl.col("weight").abs().sum()).rows()
    ):
        if net is not None and (net <= 0 or gross > MAX_LEVERAGE):
            raise UserError(
                f"{file}: on {day} the account's net value comes to {net:,.0f}, which cannot carry its positions. "
                "Check that the file has all the cash, with that from short sales, or set `nav` in whole units."
            )
