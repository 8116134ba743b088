"""Exchange rates: a column for each currency or pair, as the ECB publishes them, or a row for each."""

import re
from pathlib import Path

import polars as pl

from eigenmart.errors import UserError
from eigenmart.prices.currencies import Quotes, Rates
from eigenmart.readers.column_map import Relabelled, relabel_all
from eigenmart.readers.column_setting import ColumnMap, ColumnSetting
from eigenmart.readers.dates import DateOrder
from eigenmart.readers.grids import Body, open_grids, stack
from eigenmart.readers.headers import RATES, candidates
from eigenmart.readers.numbers import DecimalMark, find_mark, to_numbers
from eigenmart.readers.records import Listener, Records, describe_columns, ignore, refuse_disagreement, to_records

# USD, EURUSD, EUR/USD, Yahoo's EURUSD=X and JPY=X, and Bloomberg's EURUSD Curncy.
_NAME = re.compile(r"(?:([A-Z]{3})[-/_. ]?)?([A-Z]{3})(=X| CURNCY|\.FOREX)?")
_PER, _IN = (
    re.compile(r"(?:.*[ _])?PER[ _]?([A-Z]{3})"),
    re.compile(r"(?:.*[ _])?(?:IN|TO)[ _]([A-Z]{3})|([A-Z]{3})[ _]PER[ _].+"),
)
# A euro and a dollar have always been worth more than each of these, and less than a pound.
_SMALL = "JPY CNY HKD SEK NOK DKK INR KRW MXN ZAR SGD NZD PLN CZK HUF THB ILS BRL TWD IDR"


def read_rates(
    path: Path,
    home_currency: str,
    *,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    columns: ColumnMap | None = None,
    note: Listener = ignore,
    describe: Listener = ignore,
) -> Quotes:
    """A table that does not name its base currency may have `home_currency` for one.

    Besides the roles, the keys of `columns` may be headers that this reader knows, such as EURUSD or per_eur.
    """
    setting = ColumnSetting("fx_columns", columns or {})
    names = {**{key: key for key in setting.columns}, **RATES}
    relabelled = relabel_all(open_grids(path), setting, names, str(path))
    tables = [found for table in relabelled if (found := _find_table(table, describe))]
    if not tables:
        raise UserError(
            f"{path} has no header of exchange rates. It needs a date, and either a column for each currency "
            "or pair, such as USD or EURUSD, or the columns currency and per_eur. Rename the columns, or "
            f"{setting.advice(**_example(relabelled))} with your file's header in place of the dots. "
            "EURUSD is the dollars that a euro costs."
        )
    parts = [_read_table(*table, home_currency, date_order, decimal, setting, note) for table in tables]
    rows = pl.concat(parts).unique(["base", "quote", "date"], keep="first").filter(pl.col("base") != pl.col("quote"))
    if rows.is_empty():
        raise UserError(f"{path} has no exchange rate. If a download failed, fetch it again.")
    days = rows["date"].unique().sort()
    if len(days) >= 5 and days.diff().dt.total_days().quantile(0.5, "lower") > 4:  # type: ignore[operator]
        raise UserError(f"{path} has weekly or monthly rates. Export daily ones.")
    return {
        pair: Rates(own["date"].to_numpy(), own["rate"].to_numpy())
        for pair, own in rows.sort("date").partition_by("base", "quote", as_dict=True).items()
    }


def _example(tables: list[Relabelled]) -> dict[str, str]:
    """Returns the roles that the file seems to lack."""
    found = {role for table in tables for row in table.grid.top for role in candidates(row, RATES)}
    return dict.fromkeys([*{"date"} - found, "per_eur" if "currency" in found else "EURUSD"], "...")


def _find_table(table: Relabelled, describe: Listener) -> tuple[Records, list[int]] | None:
    """The rows, and the columns that hold rates."""
    grid, headless = table.grid, table.without_header()
    for body in [headless] if headless else [Body(grid, i + 1, row) for i, row in enumerate(grid.top)]:
        header = body.header
        roles = {role: columns[0] for role, columns in candidates(header, RATES).items()}
        others = {c: cell.upper() for c, cell in enumerate(header) if c not in roles.values()}
        headed = [c for c, cell in others.items() if _PER.fullmatch(cell) or _IN.fullmatch(cell)]
        named = [c for c, cell in others.items() if _NAME.fullmatch(cell) and c not in headed]
        if any(len(key) == len("EURUSD") and key.isupper() for key in table.positions):
            # Where the user names pairs, other headers of three letters, such as Ask, are no currencies.
            named = [c for c in named if len(header[c]) > len("USD") or c in table.positions.values()]
        if "currency" in roles and (headed or "rate" in roles):
            columns = headed[:1] or [roles["rate"]]
        else:
            roles, columns = {role: roles[role] for role in roles.keys() & {"date", "base"}}, named
        if columns and "date" in roles:
            of_rates = {header[column]: column for column in columns if column not in roles.values()}
            describe(describe_columns(table.as_written(body).header, roles | of_rates))
            describe(f"Layout: {'a row' if 'currency' in roles else 'a column'} for each currency or pair.")
            # A row is known by its date, as those of the other small files are by their symbol.
            checked = {"symbol": roles["date"], **{str(column): column for column in columns}}
            records = to_records(body, roles | checked)
            # Central banks put rows of units and series codes under the header.
            has_digit = pl.any_horizontal(pl.col(map(str, columns)).cast(pl.String).str.contains(r"^\W*\d"))
            return records.where(records.rows.select(has_digit.fill_null(False).cum_max()).to_series()), columns
    return None


def _read_table(
    records: Records,
    columns: list[int],
    home_currency: str,
    date_order: DateOrder | None,
    decimal: DecimalMark | None,
    setting: ColumnSetting,
    note: Listener,
) -> pl.DataFrame:
    body, is_long = records.body, "currency" in records.roles
    (date,) = records.dates(["date"], date_order)
    records.refuse(date.is_null(), "date", "the date is missing. Fill it in, or delete the row.")
    cells = stack(records.rows, columns)
    rate = to_numbers(body, cells, find_mark(body, columns, [], decimal))
    for line, column, _ in cells.filter((rate < 0) | rate.is_infinite()).head(1).rows():
        raise body.problem(line, column, "this is no exchange rate. Correct it, or empty the cell.")
    shared = pl.concat([pl.DataFrame([date, records.text("currency"), records.text("base")])] * len(columns))
    headers = cells["column"].replace_strict(
        {column: body.header[column] for column in columns}, return_dtype=pl.String
    )
    rows = shared.with_columns(line=cells["line"], rate=rate, name=pl.col("currency") if is_long else headers)
    rows = rows.filter(pl.col("rate") > 0).with_columns(
        pl.col("name", "base").str.normalize("NFKC").str.to_uppercase().str.strip_suffix(".")
    )

    pairs = {name: _pair(name or "") for name in rows["name"].unique()}
    for name in (name for name, pair in pairs.items() if pair is None):
        line = rows.filter(pl.col("name").eq_missing(name))["line"][0]
        raise body.problem(line, records.roles["currency"], "this is no currency or pair. Write USD, or EURUSD.")
    bases, quotes = ({name: pair[side] for name, pair in pairs.items() if pair} for side in (0, 1))
    rows = rows.with_columns(
        base=pl.col("name").replace_strict(bases, return_dtype=pl.String).fill_null(pl.col("base")),
        quote=pl.col("name").replace_strict(quotes, return_dtype=pl.String),
    )
    if (is_bare := rows["base"].is_null()).any():
        base, is_per_base = _convention(
            body, rows.filter(is_bare), columns[0] if is_long else None, home_currency, setting, note
        )
        rate_per_base = pl.when(is_bare & (not is_per_base)).then(1 / pl.col("rate")).otherwise("rate")
        rows = rows.with_columns(pl.col("base").fill_null(base), rate=rate_per_base)
    refuse_disagreement(records, rows.with_columns(pair=pl.concat_str("base", "quote")), ["pair", "date"], "rate")
    return rows.select("base", "quote", "date", "rate")


def _pair(name: str) -> tuple[str | None, str] | None:
    found = _NAME.fullmatch(name)
    return (found[1] or ("USD" if found[3] == "=X" else None), found[2]) if found else None


def _convention(
    body: Body, rows: pl.DataFrame, column: int | None, home_currency: str, setting: ColumnSetting, note: Listener
) -> tuple[str, bool]:
    """For bare currencies: the base, and whether a rate is the units that one of the base costs."""
    header = "" if column is None else body.header[column].upper()
    if found := _IN.fullmatch(header) if not header.startswith(("UNITS", "CCY")) else None:
        return found[1] or found[2], False
    if found := _PER.fullmatch(header):
        return found[1], True
    usual = dict(rows.group_by("quote").agg(pl.col("rate").median()).iter_rows())
    # The base is the column of ones, or else the large currency that has no column.
    ones = rows.filter((pl.col("rate") == 1).all().over("quote"))["quote"].unique().sort().to_list()
    absent = [code for code in ("EUR", "USD") if code not in usual]
    base = ones[0] if ones else absent[0] if len(absent) == 1 else home_currency
    is_large = base in ("EUR", "USD", "GBP", "CHF")
    signs = {rate > 1 for code, rate in usual.items() if code in _SMALL.split() and is_large}
    signs |= {usual["GBP"] < 1} if "GBP" in usual and base != "GBP" else set()
    is_as_the_ecb = column is None and base == "EUR" and "USD" in usual
    if len(signs) > 1 or not (signs or is_as_the_ecb) or (base in usual and not ones):
        raise _unknown_convention(body, sorted(usual), column, setting)
    is_per_base = signs != {False}
    note(f"read as {f'the units of each currency for one {base}' if is_per_base else f'each currency in {base}'}.")
    return base, is_per_base


def _unknown_convention(body: Body, currencies: list[str], column: int | None, setting: ColumnSetting) -> UserError:
    base = "USD" if "EUR" in currencies else "EUR"
    columns = dict(setting.columns)
    if column is None:
        pairs = {base + code: columns.pop(code, code) for code in currencies if code != base}
    else:
        pairs = {f"per_{base.lower()}": columns.pop("rate", body.header[column])}
    return UserError(
        f"{body.grid.name} does not show against what its rates are quoted, or which way. Name the pairs, as in EURUSD "
        "for the dollars that a euro costs, or head the column of rates per_eur or per_usd. For example, if each rate "
        f"is the units for one {base}, {ColumnSetting(setting.name, columns).advice(**pairs)}."
    )
