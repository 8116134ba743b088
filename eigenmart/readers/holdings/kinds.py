"""Tells securities from cash, options, futures and what has no ticker."""

from collections.abc import Collection

import polars as pl

from eigenmart.readers.headers import CURRENCIES
from eigenmart.readers.records import Records

# Five letters that end in XX are an American money fund, and Fidelity stars the fund that it sweeps cash into.
_CASH_SYMBOL = (
    rf"(?i)^(\$|\$?cash([^a-z].*)?|.*[^a-z]cash|fcash|.+\*\*|[a-z]{{3}}xx|mmda\d*|({CURRENCIES}) curncy|cur:\w+|"
    r"pending( activity)?|margin( balance| loan| debit)?|(bank )?sweep|money market.*|liquidität|现金)$"
)
_CASH_NAME = (
    r"(?i)\bcash\b|money m(ar)?ke?t|liquidity fund|\bsweep\b|\bdeposits?\b|pending|liquidität|现金|"
    r"^(us |u\.s\. )?dollars?$|^euros?$|^(japanese )?yen$|^(british )?pound( sterling)?$|^swiss franc$"
)
_CASH_CLASS = r"(?i)cash|money market|currency|^forex$|^fx$"
# Under a header such as Type, these say how a position is financed, and not what it is.
_FINANCING = r"(?i)^(cash|margin|short|financing)$"
# AAPL  240719C00200000, -AAPL240719C200, AAPL 07/19/2024 200.00 C, AAPL 19JUL24 200 C, AAPL US 07/19/24 C200 Equity,
# AAPL Jul 19 '24 $200 Call
_OPTION = (
    r"(?i)^[-.]?(?P<root>[a-z][a-z./-]{0,6}|\d{4,6})\d? *(?:[a-z]{2} )?"
    r"(?:\d{6}(?P<occ_right>[cp])(?P<occ_strike>[\d.]+)|"
    r"[\w/' ,-]*\d[\w/' ,-]* (?:\$?(?P<strike>[\d.]+) ?(?P<right>[cp])(?:all|ut)?|"
    r"(?P<first_right>[cp])(?:all|ut)? ?(?P<last_strike>[\d.]+)(?: equity| index)?))$"
)
_CONTRACT_SIZE = 100


def with_kinds(lines: pl.DataFrame, records: Records, priced: Collection[str]) -> pl.DataFrame:
    """Adds `kind`, and an option's terms. `priced` are the symbols that the user's own files have prices for."""
    symbol, name, asset_class = pl.col("symbol"), pl.col("name"), pl.col("asset_class")

    def has(column: pl.Expr, pattern: str) -> pl.Expr:
        return column.str.contains(pattern).fill_null(False)

    price = pl.coalesce("price", pl.when(pl.col("shares") != 0).then(pl.col("value") / pl.col("shares")))
    is_at_par, is_traded = ((price - 1).abs() < 0.01).fill_null(False), ((price - 1).abs() >= 0.01).fill_null(False)
    is_classed = has(asset_class, _CASH_CLASS) & ~asset_class.drop_nulls().str.contains(_FINANCING).all()
    is_called_cash = is_classed | has(name, _CASH_NAME)
    # CASH and USD are tickers too, and so are NOK and other currencies' codes.
    is_currency = has(symbol, f"^({CURRENCIES})$")
    may_be_ticker = has(symbol, "^(CASH|USD|EUR|GBP|CHF|JPY)$") & ~is_called_cash & ~is_at_par
    is_cash = (
        pl.when(may_be_ticker)
        .then(~is_traded & name.is_null())
        .when(is_currency)
        .then(is_called_cash | is_at_par | (symbol == pl.col("currency")).fill_null(False))
        .when(symbol.is_null())
        .then(is_called_cash | is_at_par)
        .otherwise(has(symbol, _CASH_SYMBOL) | (is_classed & ~is_traded) | (is_called_cash & is_at_par))
    )
    if (unclear := lines.filter(may_be_ticker, is_cash, symbol.is_in(list(priced)))).height:
        what = "this may be cash, or the stock of that ticker. Write cash as Cash balance, or give the stock's name."
        raise records.body.problem(unclear["line"][0], records.roles["symbol"], what)

    terms = symbol.str.extract_groups(_OPTION).struct
    is_option = terms["root"].is_not_null() | has(
        asset_class, "(?i)^((equity|index|stock).*)?(opt(ions?)?|call|put)s?$"
    )
    is_option |= name.str.extract_groups(_OPTION).struct["root"].eq_missing(symbol) & symbol.is_not_null()
    is_option |= has(pl.col("right"), "(?i)^[cp]") | (pl.col("strike") > 0).fill_null(False)
    is_other = symbol.is_null() | pl.col("maturity").is_not_null() | has(asset_class, "(?i)warrant|swap|forward")
    # These pay the move of their notional, as a future does.
    is_on_shares = has(asset_class, "(?i)^cfds?$|^(equity|total return) swaps?$") & pl.col("shares").is_not_null()
    kinds = {
        "option": is_option,
        "cash": is_cash,
        "future": (has(asset_class, "(?i)^fut(ures?)?$") | is_on_shares) & symbol.is_not_null(),
        "other": is_other,
        "security": pl.lit(True),
    }
    lines = lines.with_columns(kind=pl.coalesce("kind", *(pl.when(own).then(pl.lit(k)) for k, own in kinds.items())))
    kind, label = pl.col("kind"), pl.coalesce(symbol, name)
    # A bond is counted by its face value, and priced in percent of that.
    has_no_ticker = symbol.is_null() | has(symbol, r"^([A-Z]{2})?\w{8}\d{1,2}$")
    is_bond = pl.col("maturity").is_not_null() | (
        has_no_ticker & (has(asset_class, "(?i)bond|fixed") | has(name, r"\d%"))
    )
    lines = lines.with_columns(
        multiplier=pl.coalesce("multiplier", pl.when(is_on_shares).then(1)),
        price=pl.col("price") / pl.when(is_bond, kind != "cash").then(100).otherwise(1),
        value_currency=pl.coalesce("value_currency", pl.when(kind == "cash", is_currency).then(symbol.str.head(3))),
        symbol=pl.when(kind == "other", symbol.is_not_null())
        .then(pl.format("{} ({})", symbol, pl.coalesce("maturity", asset_class)))
        .otherwise(label),
        underlying=pl.when(kind.is_in(["security", "future"])).then(symbol),
    )
    if not (lines["kind"] == "option").any():
        return lines
    options = _with_terms(lines.filter(kind == "option"), records)
    return pl.concat([lines.filter(kind != "option"), options.select(lines.columns)]).sort("line", maintain_order=True)


def _with_terms(options: pl.DataFrame, records: Records) -> pl.DataFrame:
    """Each with its underlying, strike and contract size, a name of its own, and `delta` for one share."""
    symbol, terms = pl.col("symbol"), pl.col("symbol").str.extract_groups(_OPTION).struct
    in_name = pl.col("name").str.extract_groups(_OPTION).struct

    def term(*names: str) -> pl.Expr:
        return pl.coalesce(own[name] for own in (terms, in_name) for name in names)

    occ = term("occ_strike")
    occ_strike = occ.cast(pl.Float64, strict=False) / pl.when(occ.str.contains(r"^\d{8}$")).then(1000).otherwise(1)
    named_right = pl.concat_str("asset_class", "name", separator=" ", ignore_nulls=True).str.extract(
        r"(?i)\b(call|put)"
    )
    options = options.with_columns(
        underlying=pl.coalesce("named_underlying", terms["root"].str.to_uppercase(), in_name["root"], symbol),
        right=pl.coalesce("right", term("occ_right", "right", "first_right"), named_right)
        .str.head(1)
        .str.to_uppercase(),
        strike=pl.coalesce("strike", occ_strike, term("strike", "last_strike").cast(pl.Float64, strict=False)),
        multiplier=pl.col("multiplier").fill_null(_CONTRACT_SIZE),
    )
    shares = pl.col("shares") * pl.col("multiplier")
    delta = pl.coalesce("delta", pl.when(shares != 0).then(pl.col("position_delta") / shares))
    if (odd := options.filter(delta.abs() > 1.01)).height:
        what = "an option's delta lies between -1 and 1. Head a delta in shares Position Delta, or write it as 55%."
        raise records.body.problem(odd["line"][0], records.roles["delta"], what)
    # Some brokers show a put's delta without its sign, or a written call's with that of the position.
    sign = pl.col("right").replace_strict({"C": 1.0, "P": -1.0}, default=None)
    written = pl.concat_str(symbol, "expiry", "strike", "right", pl.lit("option"), separator=" ", ignore_nulls=True)
    return options.with_columns(
        delta=pl.coalesce(delta.abs() * sign, delta),
        symbol=pl.when(terms["root"].is_null()).then(written).otherwise(symbol.str.strip_chars("-.")),
    )
