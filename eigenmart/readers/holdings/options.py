"""An option's terms, from its columns or from its name."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime, timedelta

import polars as pl

from eigenmart.readers.dates import DateOrder, parse_stamp
from eigenmart.readers.holdings.layout import Layout
from eigenmart.readers.records import Records
from eigenmart.words import toml_text

# AAPL  240719C00200000, -AAPL240719C200, AAPL 07/19/2024 200.00 C, AAPL 19JUL24 200 C, AAPL US 07/19/24 C200 Equity,
# AAPL Jul 19 '24 $200 Call. A digit after the root marks a contract that a corporate action has adjusted.
OPTION = (
    r"(?i)^[-.]?(?P<root>[a-z][a-z./-]{0,6}|\d{4,6})(?P<adjusted>\d)?? *(?:[a-z]{2} )?"
    r"(?:(?P<occ_expiry>\d{6})(?P<occ_right>[cp])(?P<occ_strike>[\d.]+)|"
    r"\b(?P<expiry>[\w/' ,-]*\d[\w/' ,-]*) (?:\$?(?P<strike>[\d.]+) ?(?P<right>[cp])(?:all|ut)?|"
    r"(?P<first_right>[cp])(?:all|ut)? ?(?P<last_strike>[\d.]+)(?: equity| index)?))$"
)
# What has the marks of an option is one, even where its terms cannot be read: AAPL_021927C210, AAPL19Feb27C210.00,
# AAPL $210 Call 2/19, or the name PUT APPLE INC $200 EXP 02/19/27. Its risk is then unknown.
OPTION_IN_OTHER_FORM = (
    r"^([A-Z][A-Z.]{0,5})(?:[_ ]?\d{6}[CP]\d|\d\d?[A-Za-z]{3}\d\d[CP]\d| \$?\d[\d.]* (?i:call|put)\b)"
)
OPTION_IN_WORDS = r"(?i)^(call|put)\b.*(\d/\d|\bexp\b)"
_CONTRACT_SIZE = 100
_EXPIRIES = ("%y%m%d", "%m/%d/%Y", "%m/%d/%y", "%d%b%y", "%d %b %y", "%d %b %Y", "%b %d %y", "%b %d %Y", "%b%d %y")
_MONTHS = ("%b %y", "%b%y")


def with_terms(options: pl.DataFrame, records: Records, layout: Layout, priced: Collection[str]) -> pl.DataFrame:
    """Each with its underlying, strike, expiry and contract size, a name of its own, and `delta` for one share."""
    symbol = pl.col("symbol")
    terms, in_name = (pl.col(name).str.extract_groups(OPTION).struct for name in ("symbol", "name"))

    def term(*names: str) -> pl.Expr:
        return pl.coalesce(own[name] for own in (terms, in_name) for name in names)

    occ = term("occ_strike")
    occ_strike = occ.cast(pl.Float64, strict=False) / pl.when(occ.str.contains(r"^\d{8}$")).then(1000).otherwise(1)
    named_right = pl.concat_str("asset_class", "name", separator=" ", ignore_nulls=True).str.extract(
        r"(?i)\b(call|put)"
    )
    root = pl.coalesce(term("root").str.to_uppercase() + term("adjusted").fill_null(""), symbol)
    # Some tickers end in a digit themselves.
    is_ticker = root.is_in(list(priced))
    options = options.with_columns(
        underlying=pl.coalesce(
            "named_underlying",
            pl.when(is_ticker).then(root),
            terms["root"].str.to_uppercase(),
            in_name["root"],
            symbol.str.extract(OPTION_IN_OTHER_FORM),
            symbol,
        ),
        right=pl.coalesce("right", term("occ_right", "right", "first_right"), named_right)
        .str.head(1)
        .str.to_uppercase(),
        strike=pl.coalesce("strike", occ_strike, term("strike", "last_strike").cast(pl.Float64, strict=False)),
        multiplier=pl.coalesce(
            root.replace_strict(layout.multipliers, default=None, return_dtype=pl.Float64), "multiplier"
        ),
        expiry_in_name=term("occ_expiry", "expiry"),
        root=root,
        is_adjusted=term("adjusted").is_not_null() & ~is_ticker,
    )
    _refuse_unknown_sizes(options, records)
    shares = pl.col("shares") * pl.col("multiplier").fill_null(_CONTRACT_SIZE)
    delta = pl.coalesce("delta", pl.when(shares != 0).then(pl.col("position_delta") / shares))
    if (odd := options.filter(delta.abs() > 1.01)).height:
        header = toml_text(records.body.header[records.roles["delta"]])
        what = (
            "an option's delta lies between -1 and 1. Write it as 0.55 or 55%. If the column counts shares, "
            f"set columns = {{ position_delta = {header} }}."
        )
        raise records.body.problem(odd["line"][0], records.roles["delta"], what)
    # Some brokers show a put's delta without its sign, or a written call's with that of the position.
    sign = pl.col("right").replace_strict({"C": 1.0, "P": -1.0}, default=None)
    written = pl.concat_str(symbol, "expiry", "strike", "right", pl.lit("option"), separator=" ", ignore_nulls=True)
    expiries = [
        _expiry(in_name, in_column, layout.date_order)
        for in_name, in_column in options.select("expiry_in_name", "expiry").iter_rows()
    ]
    return options.with_columns(
        pl.col("multiplier").fill_null(_CONTRACT_SIZE),
        # Brokers show a delta of 0 where they have none, and the estimate is near 0 where that is true.
        delta=pl.when(delta != 0).then(pl.coalesce(delta.abs() * sign, delta)),
        symbol=pl.when(terms["root"].is_null(), ~symbol.str.contains(OPTION_IN_OTHER_FORM))
        .then(written)
        .otherwise(symbol.str.strip_chars("-.")),
        is_call=sign > 0,
        expires_on=pl.Series(expiries, dtype=pl.Date),
    )


def _refuse_unknown_sizes(options: pl.DataFrame, records: Records) -> None:
    """A contract is taken to be on 100 shares, unless its root or its value says otherwise."""
    # Some brokers quote the price of a whole contract, and a last price may be far from the value's.
    size = pl.when(pl.col("price") >= 0.2).then(pl.col("value") / pl.col("shares") / pl.col("price")).abs()
    is_other_size = pl.any_horizontal((size / other - 1).abs() < 0.01 for other in (10, 500, 1000))
    unknown = options.filter(pl.col("multiplier").is_null(), pl.col("is_adjusted") | is_other_size)
    for line, root, is_adjusted in unknown.select("line", "root", "is_adjusted").head(1).rows():
        cause = f"{root} is an adjusted root" if is_adjusted else "the value is not that of contracts on 100 shares"
        what = (
            f"{cause}, and the file does not say how many shares a contract is on. "
            f"Look that up, and set it as in multipliers = {{ {toml_text(root)} = 100 }}."
        )
        raise records.body.problem(line, records.roles["symbol"], what)


def _expiry(in_name: str | None, in_column: str | None, order: DateOrder | None) -> date | None:
    """Options' names have the month before the day. A month alone means its third Friday."""
    text = " ".join(re.sub("[',]", " ", in_name or in_column or "").split())
    for form in (*(_EXPIRIES if in_name else _EXPIRIES[3:]), *_MONTHS):
        with suppress(ValueError):
            day = datetime.strptime(text, form).date()
            return day + timedelta(days=14 + (4 - day.weekday()) % 7) if form in _MONTHS else day
    stamps = {parse_stamp(text, own) for own in ([order] if order else ["dmy", "mdy"]) if text} - {None}
    return stamp.day if len(stamps) == 1 and (stamp := stamps.pop()) else None
