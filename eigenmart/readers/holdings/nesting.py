"""Rows that belong to the row above or sum up other rows, so that counting them too would count a position twice."""

from collections.abc import Collection

import polars as pl

from eigenmart.books.statement import UNITS, Doubt

_TICKER = r"^[A-Z][A-Z0-9./-]{0,7}$"
_ANY_TICKER = r"^([A-Z^]{1,6}|[a-z]{1,5}|\S*[\d.:/=-]\S*|\S+ [A-Z]{1,2}( Equity| Index)?)$"
_NAME_AND_TICKER = r"^\S+ .* \(([A-Z][A-Z0-9.-]{0,6})\)$"
_DATE = r"^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}$"
_STRATEGY = r"(?i)\b(spread|covered|straddle|strangle|condor|butterfly|collar|combo|vertical|calendar|diagonal)\b"
_ALL_ACCOUNTS = r"(?i)\b(all|totals?|combined|consolidated|household|summary|aggregate)\b"
_CENT = 0.015  # with room for rounding
# 100 (Weeklys) 20 SEP 24 30 CALL: the shares in a contract, and then the option's terms.
_CONTRACT = r"^(?P<multiplier>\d+) (?:\(\w+\) )?(?P<terms>(?:\d\d? )?[A-Z]{3} \d\d [\d.]+ (?:CALL|PUT))$"


def under_their_tickers(rows: pl.DataFrame) -> pl.DataFrame:
    """Some brokers put a ticker on one row, and the stock's name, its options or its lots' dates on the rows below.

    `rows` has a column of text for each role, with null for an empty cell.
    """
    symbol, shares, price = pl.col("symbol"), pl.col("shares"), pl.col("price")
    if not rows["symbol"].str.contains(rf"\s|{_DATE}").any():
        return rows
    in_brackets = symbol.str.extract(_NAME_AND_TICKER)
    if rows.select(2 * in_brackets.n_unique() > symbol.n_unique() + 1).item():
        return rows.with_columns(symbol=pl.coalesce(in_brackets, symbol), name=pl.coalesce("name", symbol))
    is_ticker, contract = symbol.str.contains(_TICKER).fill_null(False), symbol.str.extract_groups(_CONTRACT).struct
    ticker = pl.when(is_ticker).then(symbol).forward_fill()
    is_option = contract["terms"].is_not_null() & ticker.is_not_null()
    is_alike = pl.all_horizontal(own.shift().is_null() | (own.shift() == own) for own in (shares, price))
    is_name = is_ticker.shift() & symbol.str.contains(r"\s") & ~is_option & pl.col("name").is_null()
    is_name &= is_alike & shares.is_not_null() & price.is_not_null()
    is_name &= shares.shift().is_null() == price.shift().is_null()
    is_lot = symbol.str.contains(_DATE).fill_null(False)
    is_lot |= is_lot.any() & symbol.eq_missing("--")
    rows = rows.with_columns(is_name=is_name.fill_null(False), is_option=is_option)
    is_only_heading = pl.col("is_name").shift(-1) | (pl.col("is_option").shift(-1) & is_ticker & shares.is_null())
    return (
        rows.with_columns(
            symbol=pl.when("is_name")
            .then(ticker)
            .when("is_option")
            .then(pl.concat_str(ticker, contract["terms"], separator=" "))
            .when(~is_lot)
            .then(symbol),
            name=pl.when("is_name").then(symbol).otherwise("name"),
            multiplier=pl.coalesce("multiplier", contract["multiplier"]),
            level=pl.when(is_lot).then(pl.lit("lot")).otherwise("level"),
            is_only_heading=is_only_heading.fill_null(False),
        )
        .remove("is_only_heading")
        .select(rows.drop("is_name", "is_option").columns)
    )


def without_repeated_lots(lines: pl.DataFrame) -> pl.DataFrame:
    """Where a position has a line of its own beside its lots. A lot may leave its symbol to the line above."""
    is_lot = pl.col("level").str.contains("(?i)lot").fill_null(False) | pl.col("is_acquired")
    if not lines.select(is_lot.any()).item():
        return lines
    lines = lines.with_columns(inherits=is_lot & pl.col("symbol").is_null())
    taken = pl.col("kind", "symbol", "underlying")
    lines = lines.with_columns(
        pl.when(~pl.col("inherits")).then(taken).forward_fill().over(pl.col("inherits").not_().cum_sum())
    )
    position, size = ["date", "account", "symbol"], pl.coalesce("shares", "value", "weight")
    in_lots, in_summary = (size.filter(rows).sum().over(position) for rows in (is_lot, ~is_lot))
    # One lot with a date and one without may as well be two equal purchases.
    is_summed = ((in_lots - in_summary).abs() <= 0.005 * in_summary.abs()) & (is_lot.sum().over(position) > 1)
    is_repeat = pl.col("level").is_not_null() | pl.col("inherits") | is_summed
    return lines.filter(~(is_lot & (~is_lot).any().over(position) & is_repeat))


def with_subtotals(lines: pl.DataFrame, priced: Collection[str]) -> pl.DataFrame:
    """A line with no ticker is a total if its value is exactly that of the lines beside it, or of another account."""
    kind, value, ticker = pl.col("kind"), pl.col("value"), pl.col("underlying")
    has_ticker = (ticker.str.contains(_ANY_TICKER) | ticker.is_in(list(priced))).fill_null(False)
    is_open = ~has_ticker & (value != 0) & (pl.col("shares").is_null() | (pl.col("shares") == value))
    held = lines.filter(~kind.is_in(["net_value", "total"])).with_columns(is_open=is_open.fill_null(False))
    if held["date"].n_unique() > 1:
        return lines
    if summary := _summary_account(held):
        return lines.with_columns(kind=pl.when(account=summary).then(pl.lit("subtotal")).otherwise(kind))
    if not held["is_open"].any():
        return lines
    # A pension plan may list its brokerage account as one line, at par like cash.
    accounts = held.group_by(other="account").agg(sum=value.sum(), n_lines=pl.len()).filter(pl.col("n_lines") > 1)
    pairs = held.filter("is_open", pl.col("symbol") == pl.col("name")).join(accounts, how="cross")
    found = pairs.filter(pl.col("account") != pl.col("other"), (value - pl.col("sum")).abs() < _CENT)["line"].to_list()

    places = held.select(pl.col("is_open") & kind.is_in(["security", "other"])).to_series().arg_true().to_list()
    edges, of_one_line, of_several, summed = [-1, *places, len(held)], list[int](), list[int](), list[int]()
    for before, place, after in zip(edges, places, edges[2:], strict=False):
        for run in (held[place + 1 : after], held[before + 1 : place]):
            values = run.filter(kind != "cash")["value"]
            if abs(values.sum() - held["value"][place]) < _CENT:
                (of_several if len(values) > 1 else of_one_line).append(held["line"][place])
                summed += run["line"].to_list()
    # Round amounts may be equal by chance, so they are subtotals only if every position has one.
    is_round = held.filter(pl.col("line").is_in(of_several)).select((value % 100 == 0).all()).item()
    if not is_round or held.filter(has_ticker, ~pl.col("line").is_in(summed), kind="security").is_empty():
        found += of_several
    # Only beside other subtotals is a line that equals its neighbour taken for one.
    is_subtotal = pl.col("line").is_in([*found, *of_one_line] if found else [])
    return lines.with_columns(kind=pl.when(is_subtotal).then(pl.lit("subtotal")).otherwise(kind))


def _summary_account(held: pl.DataFrame) -> str | None:
    """An account such as All Accounts, which has of every security exactly what two or more others have together."""
    if not 2 < held["account"].n_unique() < len(held):
        return None
    sizes = held.filter(kind="security").group_by("account", "symbol").agg(size=pl.coalesce("shares", "value").sum())
    halves = sizes.filter((2 * pl.col("size") - pl.col("size").sum().over("symbol")).abs() < _CENT)
    whole = halves.filter(pl.len().over("account") == max(2, sizes["symbol"].n_unique()))["account"].unique()
    return next(iter(whole.filter(whole.str.contains(_ALL_ACCOUNTS))), None)


def repeated_lines(lines: pl.DataFrame, file: str) -> list[Doubt]:
    """Every security stands twice with the same amounts, as after pasting twice, or by trade and settlement date."""
    held = lines.filter(pl.coalesce(*UNITS) != 0, kind="security")
    alike = pl.struct("date", "named_account", "symbol", *UNITS, "acquired")
    if held["symbol"].n_unique() < 2 or not held.select(alike.is_duplicated().all()).item():
        return []
    question = (
        f"{file}, line {held.filter(~alike.is_first_distinct())['line'][0]}: every security stands twice with the "
        "same amounts. Delete the second copy. If these are two accounts, add a column `account` that names each."
    )
    return [Doubt(question, ("total",))]


def without_strategies(lines: pl.DataFrame) -> pl.DataFrame:
    """Some brokers show a spread or a covered call on a line of its own, above the legs that add up to it."""
    value = pl.col("value")
    sums = (value.rolling_sum(n_legs).shift(-n_legs) for n_legs in (2, 3, 4))
    is_sum = pl.any_horizontal((own - value).abs() < _CENT for own in sums)
    return lines.remove(pl.col("name").str.contains(_STRATEGY) & is_sum)
