"""The currencies that a statement's values may be in, and their rates."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from eigenmart.books.quotes import Quotes
from eigenmart.books.statement import LOCAL, OF_ACCOUNT, Statement
from eigenmart.prices.currencies import main_unit

_DOLLARS = ["USD", "CAD", "AUD", "NZD", "HKD", "SGD", "TWD", "MXN"]
_CURRENCY_ROLES = ("own", "own_main", "listed", "base", "value_unit")


@dataclass(frozen=True)
class Denomination:
    """One answer to the question which currency the values are in, for those that do not name one."""

    unit: str  # a column that `with_currencies` adds
    base: str | None  # the account's currency
    is_stated: bool = False  # by the file or the settings

    @property
    def words(self) -> str:
        return str(self.base) if self.unit == "base" else "each line's own currency"


def own_currency(statement: Statement) -> str | None:
    """The currency of the results, for a universe whose prices name none."""
    value_currency = pl.col("value_currency").replace([OF_ACCOUNT, LOCAL], None).replace({"$": "USD", "¥": "JPY"})
    named = statement.lines.select(pl.coalesce("currency", value_currency)).to_series().drop_nulls()
    codes = [main_unit(code) for code in named]
    commonest = max(sorted(set(codes)), key=codes.count, default=None)
    base = None if statement.base_currency == LOCAL else statement.base_currency
    return base or ("USD" if "USD" in codes else commonest)


def denominations(lines: pl.DataFrame, stated: str | None, home: str | None, quotes: Quotes) -> list[Denomination]:
    """The likely ones, the default first. `stated` is the account's currency, or LOCAL, if anything names it."""
    base = (None if stated == LOCAL else stated) or _base_by_the_lines(lines) or home
    of_account, local = Denomination("base", base), Denomination("own_main", base)
    if lines["currency"].count():
        default = Denomination("stated_or_base", base, is_stated=True)
    else:
        default = Denomination(local.unit if stated == LOCAL else "base", base, is_stated=bool(stated))
    listed = (quotes.listings[symbol].currency for symbol in _held(lines) & quotes.listings.keys())
    named = {main_unit(code) for code in (*lines["currency"].drop_nulls().unique(), *listed, home) if code}
    others = [] if stated else [Denomination("base", code) for code in sorted(named - {base})]
    return [default, of_account, local, Denomination("own", base), *others]


def _held(lines: pl.DataFrame) -> set[str]:
    return set(lines["underlying"].drop_nulls().unique())


def _base_by_the_lines(lines: pl.DataFrame) -> str | None:
    """The one currency that the lines name, or whose rate to the base currency the broker gives as 1."""
    at_par = lines.filter(pl.col("rate") == 1) if lines["rate"].count() else lines
    codes = {main_unit(code) for code in at_par["currency"].drop_nulls().unique()}
    return codes.pop() if len(codes) == 1 else None


def with_currencies(lines: pl.DataFrame, denomination: Denomination, home: str | None, quotes: Quotes) -> pl.DataFrame:
    """Add the currencies of the account (`base`), the listing (`listed`), the line (`own`) and its `value_unit`."""
    listed = {symbol: quotes.listings[symbol].currency for symbol in _held(lines) & quotes.listings.keys()}
    # Cash whose label names a currency is like a foreign listing: its value may be in that one or in the account's.
    of_listing = pl.col("underlying").replace_strict(listed, default=None, return_dtype=pl.String)
    lines = lines.with_columns(
        base=pl.lit(denomination.base, pl.String),
        listed=pl.coalesce(of_listing, pl.when(pl.lit(bool(quotes.currency))).then("cash_currency")),
    ).with_columns(own=pl.coalesce("currency", "listed", "base"), stated_or_base=pl.coalesce("currency", "base"))
    main_units = {code: main_unit(code) for code in lines["own"].drop_nulls().unique()}
    lines = lines.with_columns(own_main=pl.col("own").replace(main_units))

    unstated, stated = pl.col(denomination.unit), pl.col("value_currency")
    dollar = pl.when(unstated.is_in(_DOLLARS)).then(unstated).otherwise(pl.lit("USD"))
    unit = (
        pl.when(stated == LOCAL)
        .then(pl.col("own_main" if denomination.unit == "own_main" else "own"))
        .when(stated == OF_ACCOUNT)
        .then("base")
        .when(stated == "$")
        .then(dollar)
        .when(stated == "¥")
        .then(pl.lit("CNY" if "CNY" in (home, denomination.base) else "JPY"))
        .otherwise(pl.coalesce(stated, unstated))
    )
    return lines.with_columns(value_unit=unit)


def with_rates(
    rows: pl.DataFrame, home: str | None, quotes: Quotes, roles: Iterable[str] = _CURRENCY_ROLES
) -> pl.DataFrame:
    """Add the rate into `home` of each column of currencies, such as `own_rate`. It is null where there is none."""
    roles, days = list(roles), rows["date"].clip(upper_bound=quotes.last_day).to_numpy()
    # Weights alone need no rates, and asking for one may start a download.
    in_money = rows.filter(pl.any_horizontal(pl.col("^(value|shares)$").is_not_null()))
    codes = sorted({code for role in roles for code in in_money[role].drop_nulls().unique()})
    rates = {code: quotes.rate(code, home, days) for code in codes}

    def rate_of(role: str) -> pl.Expr:
        known = (pl.when(pl.col(role) == code).then(rate) for code, rate in rates.items())
        return pl.coalesce(pl.when(pl.col(role).is_null()).then(1.0), *known)

    rows = rows.with_columns(rate_of(role).alias(f"{role}_rate") for role in roles)
    if "rate" not in rows.columns or not rows["rate"].count():
        return rows
    # The broker's own rate leads from the line's currency to the account's, and serves where the universe has none.
    brokers = pl.col("rate") * pl.col("base_rate")
    return rows.with_columns(
        pl.col(f"{role}_rate").fill_null(pl.when(pl.col(role) == pl.col("currency")).then(brokers)) for role in roles
    )
