"""Exchange rates: a column for each currency or pair, as the ECB publishes them, or a row for each."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np
import polars as pl

from eigenmart.errors import UserError
from eigenmart.prices.currencies import Quotes, Rates
from eigenmart.prices.yahoo_habits import is_currency_pair, next_starts
from eigenmart.readers.column_map import Relabelled, relabel_all
from eigenmart.readers.column_setting import ColumnMap, ColumnSetting
from eigenmart.readers.dates import DateOrder, is_date
from eigenmart.readers.grids import Body, Grid, open_grids, stack
from eigenmart.readers.headers import RATES, candidates
from eigenmart.readers.numbers import DecimalMark, find_mark, to_numbers
from eigenmart.readers.rate_conventions import (
    IN_BASE_HEADER,
    PER_BASE_HEADER,
    UNNAMED_CURRENCY,
    Cure,
    DoubtError,
    find_convention,
    find_reversed_pairs,
    wrong_size_error,
)
from eigenmart.readers.rate_names import rate_name, series_name
from eigenmart.readers.rate_sizes import misfits
from eigenmart.readers.records import Listener, Records, describe_columns, ignore, refuse_disagreement, to_records

# In a file with a row for each currency, a column with one of these headers may give the amount that a rate prices.
_AMOUNT_HEADERS = ("units", "unit", "amount", "nominal", "quantity")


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
    read = partial(_read_file, path, open_grids(path), home_currency, date_order, decimal)
    try:
        return read(columns or {}, note, describe, True)
    except DoubtError as doubt:
        offers = _offers(doubt.cures, read) or _offers(doubt.last_resorts, read)
        raise UserError(" ".join([str(doubt), *offers])) from None


def _offers(cures: Sequence[Cure], read: Callable[[ColumnMap, Listener, Listener, bool], Quotes]) -> list[str]:
    """Returns a sentence for each cure with which the file is accepted."""
    offers = []
    for cure in cures:
        with suppress(UserError):
            read(cure.columns, ignore, ignore, False)
            offers.append(f"If {cure.condition}, {ColumnSetting('fx_columns', cure.columns).advice()}.")
    return offers


def _read_file(
    path: Path,
    grids: list[Grid],
    home_currency: str,
    date_order: DateOrder | None,
    decimal: DecimalMark | None,
    columns: ColumnMap,
    note: Listener,
    describe: Listener,
    is_setting_believed: bool,
) -> Quotes:
    setting = ColumnSetting("fx_columns", columns)
    names = {**{key: key for key in setting.columns}, **RATES}
    relabelled = relabel_all(grids, setting, names, str(path))
    tables = [found for table in relabelled if (found := _find_table(table, describe))]
    if not tables:
        raise UserError(
            f"{path} has no header of exchange rates. It needs a date, and either a column for each currency "
            "or pair, such as USD or EURUSD, or the columns currency and per_eur. Rename the columns, or "
            f"{setting.advice(**_example(relabelled))} with your file's header in place of the dots. "
            "EURUSD is the dollars that a euro costs."
        )
    parts = [
        _read_table(*table, home_currency, date_order, decimal, setting, note, is_setting_believed) for table in tables
    ]
    rows = pl.concat(parts).unique(["base", "quote", "date"], keep="first").filter(pl.col("base") != pl.col("quote"))
    if rows.is_empty():
        raise UserError(f"{path} has no exchange rate. If a download failed, fetch it again.")
    days = rows["date"].unique().sort()
    if len(days) >= 5 and days.diff().dt.total_days().quantile(0.5, "lower") > 4:  # type: ignore[operator]
        raise UserError(f"{path} has weekly or monthly rates. Export daily ones.")
    rows = rows.sort("date").with_columns(pl.col("is_from_yahoo") | is_currency_pair(path.stem))
    if rows["is_from_yahoo"].any():
        note("Yahoo's rates, named with =X, are those of the start of each day, so the next day's is taken.")
    return {pair: _to_rates(own) for pair, own in rows.partition_by("base", "quote", as_dict=True).items()}


def _to_rates(rows: pl.DataFrame) -> Rates:
    days, rates = rows["date"].to_numpy(), rows["rate"].to_numpy()
    ends = next_starts(days, rates)
    return Rates(days, np.where(rows["is_from_yahoo"].to_numpy() & ~np.isnan(ends), ends, rates))


def _example(tables: list[Relabelled]) -> dict[str, str]:
    """Returns the roles that the file seems to lack."""
    found = {role for table in tables for row in table.grid.top for role in candidates(row, RATES)}
    return dict.fromkeys([*{"date"} - found, "per_eur" if "currency" in found else "EURUSD"], "...")


def _find_table(table: Relabelled, describe: Listener) -> tuple[Records, list[int]] | None:
    """The rows, and the columns that hold rates."""
    for body, default_roles in _possible_bodies(table):
        header = body.header
        roles = default_roles | {role: columns[0] for role, columns in candidates(header, RATES).items()}
        others = {c: cell.upper() for c, cell in enumerate(header) if c not in roles.values()}
        headed = [c for c, cell in others.items() if PER_BASE_HEADER.fullmatch(cell) or IN_BASE_HEADER.fullmatch(cell)]
        named = [c for c, cell in others.items() if rate_name(cell) and c not in headed]
        is_set = any(len(key) == len("EURUSD") and key.isupper() for key in table.positions)
        if is_set or any(map(series_name, header)):
            # Beside the user's pairs or a bank's codes, other headers of three letters, such as Ask, are no currencies.
            named = [c for c in named if len(header[c]) > len("USD") or c in table.positions.values()]
        if "currency" in roles and (headed or "rate" in roles):
            columns = headed[:1] or [roles["rate"]]
        else:
            roles, columns = {role: roles[role] for role in roles.keys() & {"date", "base"}}, named
        if columns and "date" in roles:
            of_rates = {_label(header[column]): column for column in columns if column not in roles.values()}
            describe(describe_columns(table.as_written(body).header, roles | of_rates))
            describe(f"Layout: {'a row' if 'currency' in roles else 'a column'} for each currency or pair.")
            _refuse_other_headers(table.as_written(body), roles["date"], columns)
            # A row is known by its date, as those of the other small files are by their symbol.
            checked = {"symbol": roles["date"], **{str(column): column for column in columns}}
            return _without_labelled_rows(to_records(body, roles | checked), columns), columns
    return None


def _possible_bodies(table: Relabelled) -> Iterator[tuple[Body, dict[str, int]]]:
    """Yields what may be the table, likeliest first, with the roles that its header need not name."""
    if headless := table.without_header():
        yield headless, {}
        return
    grid = table.grid
    if download := _yfinance_closes(grid):
        yield download, {}
    bodies = [Body(grid, i + 1, row) for i, row in enumerate(grid.top)]
    yield from ((body, {}) for body in bodies)
    # Beside their codes, some banks leave the first column unnamed, or head it Title.
    if any(is_date(row[0]) for row in grid.top if row):
        yield from ((body, {"date": 0}) for body in bodies if any(map(series_name, body.header[1:])))


def _yfinance_closes(grid: Grid) -> Body | None:
    """A saved `yfinance.download` has a header row of fields and one of tickers, in either order, and then `Date`."""
    for fields, tickers in permutations(grid.top[:2], 2):
        if "Close" in fields and any(map(is_currency_pair, tickers)):
            closes = [ticker if field == "Close" else "" for field, ticker in zip(fields, tickers, strict=False)]
            has_date_row = any(row[:1] == ["Date"] for row in grid.top[2:3])
            return Body(grid, 2 + has_date_row, ["Date", *closes[1:]])
    return None


def _label(header: str) -> str:
    name = series_name(header)
    return f"{name.base}{name.quote}" if name and name.quote else header


def _refuse_other_headers(body: Body, date: int, columns: list[int]) -> None:
    """A bank repeats its header when its list of currencies changes, and later rates then stand in other columns."""
    for batch in body.batches([date, *columns]) if body.header[date] else ():
        for row in batch.filter(pl.col(str(date)).cast(pl.String) == body.header[date]).rows(named=True):
            if any((row[str(column)] or "").strip() != body.header[column] for column in columns):
                raise UserError(
                    f"{body.grid.at(row['line'])} is a second header, with other columns than the first. "
                    "Move the rates below it into the columns of the first header, and delete it."
                )


def _without_labelled_rows(records: Records, columns: list[int]) -> Records:
    """Central banks put rows of units, sources and comments above and below the rates."""
    has_number = pl.any_horizontal(pl.col(map(str, columns)).cast(pl.String).str.contains(r"^\W*\d")).fill_null(False)
    has_day = pl.col("symbol").str.contains(r"\d")
    is_rate, is_dated = has_number & has_day.fill_null(True), has_day.fill_null(has_number)
    return records.where(records.rows.select(is_rate.cum_max() & is_dated.cum_max(reverse=True)).to_series())


def _read_table(
    records: Records,
    columns: list[int],
    home_currency: str,
    date_order: DateOrder | None,
    decimal: DecimalMark | None,
    setting: ColumnSetting,
    note: Listener,
    is_setting_believed: bool,
) -> pl.DataFrame:
    body, is_long = records.body, "currency" in records.roles
    rows = _with_pairs(records, _read_cells(records, columns, date_order, decimal))
    reversed_pairs = rows.clear() if is_long else find_reversed_pairs(rows, setting)
    if rows["quote"].has_nulls():
        # Rates between the listed currencies hold whichever currency they are priced in, so it needs no name then.
        quote = UNNAMED_CURRENCY if home_currency in rows["base"] else home_currency
        rows = rows.with_columns(pl.col("quote").fill_null(quote))
        note(
            f"read as the price of each amount in {'the currency of its bank' if quote == UNNAMED_CURRENCY else quote}."
        )
    if (is_bare := rows["base"].is_null()).any():
        base, inverted = find_convention(
            body, rows.filter(is_bare), columns[0] if is_long else None, home_currency, setting, note
        )
        rate_per_base = pl.when(is_bare & pl.col("quote").is_in(inverted)).then(1 / pl.col("rate")).otherwise("rate")
        rows = rows.with_columns(pl.col("base").fill_null(base), rate=rate_per_base)
    # Currencies can move beyond all that is known, so a pair that the user has named is not checked.
    named_pairs = [
        key for key in setting.columns if is_setting_believed and len(key) == len("EURUSD") and key.isupper()
    ]
    if (wrong := pl.concat([misfits(rows.remove(pl.col("header").is_in(named_pairs))), reversed_pairs])).height:
        raise wrong_size_error(body, rows, wrong, is_long, setting)
    refuse_disagreement(records, rows.with_columns(pair=pl.concat_str("base", "quote")), ["pair", "date"], "rate")
    return rows.select("base", "quote", "date", "rate", is_from_yahoo=pl.col("name").str.ends_with("=X"))


def _read_cells(
    records: Records, columns: list[int], date_order: DateOrder | None, decimal: DecimalMark | None
) -> pl.DataFrame:
    """Returns a row for each rate, with its line, date and base, and the `name` of its currency or pair."""
    body = records.body
    (date,) = records.dates(["date"], date_order)
    records.refuse(date.is_null(), "date", "the date is missing. Fill it in, or delete the row.")
    cells, mark = stack(records.rows, columns), find_mark(body, columns, [], decimal)
    rate = to_numbers(body, cells, mark)
    for line, column, _ in cells.filter((rate < 0) | rate.is_infinite()).head(1).rows():
        raise body.problem(line, column, "this is no exchange rate. Correct it, or empty the cell.")
    if "power" in records.roles:  # Norges Bank prices 100 yen, and says so with a 2
        rate /= 10.0 ** to_numbers(body, stack(records.rows, [records.roles["power"]]), mark).fill_null(0)
    elif "currency" in records.roles:
        rate /= _amounts(records)
    shared = pl.concat([pl.DataFrame([date, records.text("currency"), records.text("base")])] * len(columns))
    headers = cells["column"].replace_strict(
        {column: body.header[column] for column in columns}, return_dtype=pl.String
    )
    name = pl.col("currency") if "currency" in records.roles else headers
    rows = shared.with_columns(line=cells["line"], rate=rate, header=headers, name=name)
    return rows.filter(pl.col("rate") > 0).with_columns(
        pl.col("name", "base").str.normalize("NFKC").str.to_uppercase().str.strip_suffix(".")
    )


def _amounts(records: Records) -> pl.Series | float:
    """Returns how many units of its currency each row prices, which is one unless a column says otherwise."""
    for column, header in enumerate(records.body.header):
        if header.lower() in _AMOUNT_HEADERS:
            amounts = records.rows[str(column)].cast(pl.String).str.strip_chars().cast(pl.Float64, strict=False)
            if amounts.drop_nulls().is_in([10.0**power for power in range(6)]).all():
                return amounts.fill_null(1)
    return 1


def _with_pairs(records: Records, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `base` and `quote` as far as the names give them, and makes each rate that of one unit."""
    names = {}
    for name, line in rows.unique("name", keep="first", maintain_order=True).select("name", "line").rows():
        if not (found := rate_name(name or "")):
            what = "this is no currency or pair. Write USD, or EURUSD."
            raise records.body.problem(line, records.roles["currency"], what)
        names[name] = found

    def part(field: str, dtype: type[pl.DataType]) -> pl.Expr:
        return pl.col("name").replace_strict({k: getattr(v, field) for k, v in names.items()}, return_dtype=dtype)

    return rows.with_columns(
        base=part("base", pl.String).fill_null(pl.col("base")),
        quote=part("quote", pl.String),
        rate=pl.col("rate") / part("units", pl.Int64),
    )
