"""Values a statement's lines at the stored closes and rates."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.portfolios.accounts import MAX_LEVERAGE, in_money, with_exposures, with_weights
from eigenmart.prices.currencies import main_unit, unit_size
from eigenmart.prices.restated import is_restated
from eigenmart.prices.splits import usual_split
from eigenmart.readers import Statement
from eigenmart.tasks.context import IngestContext
from eigenmart.tasks.ingest.books.files import BookFile, Record, added_up
from eigenmart.tasks.ingest.inputs import Inputs
from eigenmart.tasks.ingest.rates import Conversion, rates_of_currency
from eigenmart.words import some

# A close that is older than this values no shares.
_OLDEST_CLOSE = timedelta(days=400)
_MOST_PRICE_GAP = 1.5


def value_statement(
    step: IngestContext, inputs: Inputs, conversion: Conversion, book: BookFile, statement: Statement
) -> Record:
    """Every line has its date by now, and `is_dated`."""
    file, note, unit = book.settings.file, step.note_about(book.settings.file), statement.unit
    lines = statement.lines.with_columns(is_past=pl.col("is_dated") & (pl.col("date") < inputs.last_day))
    before = book.stored.where(pl.col("date") < lines["date"].min()).where(pl.col("date") == pl.col("date").max())
    first_day: date = min([*before.snapshots["date"], *lines["date"].unique()])
    symbols = lines["underlying"].drop_nulls().unique().to_list()
    prices = step.query("ingest/held_prices", symbols=symbols, since=first_day - _OLDEST_CLOSE)
    lines = _with_closes(lines, prices)
    if unit == "shares":
        _refuse_hidden_splits(step, inputs, lines, file)
        lines = _with_counts_after_splits(lines, before, prices, note)

    currency = inputs.listings.currency or _own_currency(statement)
    lines = in_money(
        _with_rates(lines, statement, inputs, currency, partial(rates_of_currency, step, inputs, conversion))
    )
    _note_other_prices(lines, note)
    lines = with_exposures(with_weights(lines, book.settings.nav, statement.has_weights_by_account))
    _refuse_unknown_sizes(lines, currency, file)

    # The model has no returns for a currency alone.
    is_foreign_cash = (pl.col("kind") == "cash") & (pl.col("value_unit") != main_unit(currency or "")).fill_null(False)
    lines = lines.with_columns(
        amount=unit,
        kind=pl.when(is_foreign_cash).then(pl.lit("other")).otherwise("kind"),
        symbol=pl.when(is_foreign_cash).then("cash in " + pl.col("value_unit")).otherwise("symbol"),
    )
    held = pl.col("value").filter(pl.col("kind") != "cash")
    snapshots = lines.group_by("date").agg(
        pl.col("is_dated", "account_value", "account_value_source", "is_of_gross").first(),
        gross_value=pl.when(held.count() > 0).then(held.abs().sum()),
    )
    return Record(snapshots.with_columns(unit=pl.lit(unit), currency=pl.lit(currency, pl.String)), added_up(lines))


def _with_closes(lines: pl.DataFrame, prices: pl.DataFrame) -> pl.DataFrame:
    closes = prices.rename({"symbol": "underlying"})
    return lines.sort("date").join_asof(closes, on="date", by="underlying", check_sortedness=False)


def _refuse_hidden_splits(step: IngestContext, inputs: Inputs, lines: pl.DataFrame, file: str) -> None:
    counted = lines.filter("is_past", pl.col("price").is_null(), pl.col("close").is_not_null(), kind="security")
    lists_splits = step.settings.is_yahoo or any((bars.split > 0).any() for bars in inputs.bars.values())
    decided = set(inputs.roster.overrides.drop_nulls("split")["symbol"])
    for symbol, days in [] if lists_splits else counted.group_by("underlying", maintain_order=True).agg("date").rows():
        bars = inputs.bars[symbol][inputs.bars[symbol].is_priced]
        # Later closes are restated for fewer splits, so the first day tells.
        row = int(np.searchsorted(bars.date, np.datetime64(days[0]), "right")) - 1
        if symbol not in decided and is_restated(bars.close, row):
            raise UserError(
                f"{file} counts the shares of {symbol} on {days[0]}, but the closes of those days were not traded: "
                "they look restated for a later split or dividend, which the prices do not list. Add a column of "
                f"values or prices, or give {symbol}'s split in the overrides file, with 1 if there was none."
            )


def _with_counts_after_splits(
    lines: pl.DataFrame, before: Record, prices: pl.DataFrame, note: Callable[[str], None]
) -> pl.DataFrame:
    """An undated count that is the same on both sides of a split was not brought up to date."""
    if lines["is_dated"].any() or before.snapshots["unit"].to_list() != ["shares"]:
        return lines
    then = _with_closes(before.positions.filter(kind="security"), prices)
    now = (
        lines.filter(kind="security")
        .group_by("underlying")
        .agg(pl.col("shares").sum(), pl.col("close", "return_index").first())
    )
    both = then.select("underlying", "amount", "value", index_then="return_index").join(now, on="underlying")
    ratio = pl.col("value") * pl.col("return_index") / pl.col("index_then") / (pl.col("shares") * pl.col("close"))
    ratios = (
        both.filter(pl.col("amount") == pl.col("shares"), pl.col("shares") != 0)
        .select("underlying", ratio)
        .drop_nulls()
    )
    splits = {symbol: split for symbol, moved in ratios.iter_rows() if (split := usual_split(moved))}
    if splits:
        listed = some([f"{symbol} by {split:g}" for symbol, split in sorted(splits.items())])
        note(f"counts that are as they were before a split are multiplied: {listed}. Bring them up to date.")
    by_symbol = pl.col("underlying").replace_strict(splits, default=1, return_dtype=pl.Float64)
    return lines.with_columns(pl.col("close") * pl.when(kind="security").then(by_symbol).otherwise(1))


def _own_currency(statement: Statement) -> str | None:
    """For a universe whose prices name none."""
    named = statement.lines.select(pl.coalesce(pl.col("value_currency").replace(["", "LOCAL"], None), "currency"))
    codes = [main_unit(code) for code in named.to_series().drop_nulls()]
    return statement.base_currency or (
        "USD" if "USD" in codes else max(sorted(set(codes)), key=codes.count, default=None)
    )


def _with_rates(
    lines: pl.DataFrame, statement: Statement, inputs: Inputs, home: str | None, rates_of: Callable[..., np.ndarray]
) -> pl.DataFrame:
    base = statement.base_currency or home
    listed = {symbol: own.currency for symbol, own in inputs.listings.by_symbol.items()}
    listing = pl.col("underlying").replace_strict(listed, default=None, return_dtype=pl.String)
    own, home_code = pl.coalesce("currency", listing), pl.lit(base, pl.String)
    stated = pl.col("value_currency").replace("¥", "CNY" if home == "CNY" else "JPY")
    lines = lines.with_columns(
        own=own.fill_null(home_code),
        base=home_code,
        value_unit=pl.when(stated == "LOCAL")
        .then(own)
        .when(stated == "")
        .then(home_code)
        .otherwise(pl.coalesce(stated, "currency"))
        .fill_null(home_code),
        is_value_sure=stated.is_not_null(),
    )
    days = lines["date"].clip(upper_bound=inputs.last_day).to_numpy()
    codes = {code for role in ("own", "base", "value_unit") for code in lines[role].drop_nulls()}
    rates = {
        code: unit_size(code)
        / unit_size(home or "")
        * (1.0 if main_unit(code) == main_unit(home or "") else rates_of(main_unit(code), days))
        for code in codes
    }

    def rate_of(role: str) -> pl.Expr:
        known = [pl.when(pl.col(role) == code).then(pl.lit(rate)).fill_nan(None) for code, rate in rates.items()]
        # The broker's own rate is for the line's currency, and serves where the universe has none.
        own_rate = pl.when(pl.col(role) == pl.col("currency"), pl.lit(base == home)).then("rate")
        return pl.coalesce(pl.when(pl.col(role).is_null()).then(1.0), *known, own_rate)

    return lines.with_columns(
        value_rate=rate_of("value_unit"),
        base_rate=rate_of("base"),
        own_rate=rate_of("own"),
        price_rate=rate_of("own"),
        own_unit=pl.col("own").replace_strict(
            {code: unit_size(code) for code in codes}, default=1, return_dtype=pl.Float64
        ),
    )


def _note_other_prices(lines: pl.DataFrame, note: Callable[[str], None]) -> None:
    """The surest sign that a ticker means another company or another currency to the broker."""
    gap = (pl.col("value") / pl.col("shares") / pl.col("close")).abs().log().abs()
    odd = lines.filter("has_value", ~pl.col("is_past"), gap > np.log(_MOST_PRICE_GAP), gap.is_finite(), kind="security")
    if odd.height:
        listed = some(
            [
                f"{row['symbol']} at {row['value'] / row['shares']:,.2f}, not {row['close']:,.2f}"
                for row in odd.to_dicts()
            ],
            3,
            "; ",
        )
        note(f"it values shares far from their last close: {listed}. Check that each is the same security.")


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
    for day, net, gross in (
        lines.group_by("date").agg(pl.col("account_value").first(), pl.col("weight").abs().sum()).rows()
    ):
        if net is not None and (net <= 0 or gross > MAX_LEVERAGE):
            raise UserError(
                f"{file}: on {day} the account's net value comes to {net:,.0f}, which cannot carry its positions. "
                "Check that the file has all the cash, with that from short sales, or set `nav` in whole units."
            )
