"""Exchange rates: a column for each currency or pair, as the ECB publishes them, or a row for each."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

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
from eigenmart.readers.rate_directions import direction, direction_by_size, fitting_conventions, inverted_by_dealers
from eigenmart.readers.rate_names import rate_name, series_name
from eigenmart.readers.rate_sizes import misfits
from eigenmart.readers.records import Listener, Records, describe_columns, ignore, refuse_disagreement, to_records
from eigenmart.words import some

_PER, _IN = (
    re.compile(r"(?:.*[ _])?PER[ _]?([A-Z]{3})"),
    re.compile(r"(?:.*[ _])?(?:IN|TO)[ _]([A-Z]{3})|([A-Z]{3})[ _]PER[ _].+"),
)
_UNNAMED = "XXX"  # the code that ISO 4217 has for no currency
_USUAL_BASES = ("USD", "EUR", "GBP", "CHF", "JPY")
# In a file with a row for each currency, a column with one of these headers may give the amount that a rate prices.
_AMOUNT_HEADERS = ("units", "unit", "amount", "nominal", "quantity")
_AMOUNTS = "If a rate is the price of 100 units, write that before its name in the file, as in 100 JPYUSD."


class _Cure(NamedTuple):
    """A value of `fx_columns`, and what must be true of the file for it to be right."""

    condition: str
    columns: ColumnMap


class _DoubtError(UserError):
    """A refusal, with cures that have yet to be tried. The last resorts are offered only if no other cure works."""

    def __init__(self, message: str, cures: Sequence[_Cure], last_resorts: Sequence[_Cure] = ()) -> None:
        super().__init__(message)
        self.cures, self.last_resorts = cures, last_resorts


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
    except _DoubtError as doubt:
        offers = _offers(doubt.cures, read) or _offers(doubt.last_resorts, read)
        raise UserError(" ".join([str(doubt), *offers])) from None


def _offers(cures: Sequence[_Cure], read: Callable[[ColumnMap, Listener, Listener, bool], Quotes]) -> list[str]:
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
        headed = [c for c, cell in others.items() if _PER.fullmatch(cell) or _IN.fullmatch(cell)]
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
    reversed_pairs = rows.clear() if is_long else _reversed_pairs(rows, setting)
    if rows["quote"].has_nulls():
        # Rates between the listed currencies hold whichever currency they are priced in, so it needs no name then.
        quote = _UNNAMED if home_currency in rows["base"] else home_currency
        rows = rows.with_columns(pl.col("quote").fill_null(quote))
        note(f"read as the price of each amount in {'the currency of its bank' if quote == _UNNAMED else quote}.")
    if (is_bare := rows["base"].is_null()).any():
        base, inverted = _convention(
            body, rows.filter(is_bare), columns[0] if is_long else None, home_currency, setting, note
        )
        rate_per_base = pl.when(is_bare & pl.col("quote").is_in(inverted)).then(1 / pl.col("rate")).otherwise("rate")
        rows = rows.with_columns(pl.col("base").fill_null(base), rate=rate_per_base)
    # Currencies can move beyond all that is known, so a pair that the user has named is not checked.
    named_pairs = [
        key for key in setting.columns if is_setting_believed and len(key) == len("EURUSD") and key.isupper()
    ]
    if (wrong := pl.concat([misfits(rows.remove(pl.col("header").is_in(named_pairs))), reversed_pairs])).height:
        raise _wrong_size(body, rows, wrong, is_long, setting)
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


def _reversed_pairs(rows: pl.DataFrame, setting: ColumnSetting) -> pl.DataFrame:
    """Economists write JPY/USD for the yen that a dollar costs, which dealers call USD/JPY."""
    pairs = rows.drop_nulls(["base", "quote"]).filter(pl.col("name").str.len_chars() > len("USD"))
    found = [rows.clear()]
    for (header, base, quote), own in pairs.partition_by("header", "base", "quote", as_dict=True).items():
        # Only a slash is read both ways, so only then may history overrule a pair that is near parity.
        fits = direction(base, quote, own) if "/" in header else direction_by_size(base, quote, own["rate"])
        if fits is False and header not in setting.columns:
            found.append(own)
    return pl.concat(found)


def _convention(
    body: Body, rows: pl.DataFrame, column: int | None, home_currency: str, setting: ColumnSetting, note: Listener
) -> tuple[str, list[str]]:
    """For bare currencies: the base, and the currencies whose rates are the price of one unit in the base."""
    by_currency = {code: own for (code,), own in rows.partition_by("quote", as_dict=True).items()}
    header = "" if column is None else body.header[column].upper()
    if found := _IN.fullmatch(header) if not header.startswith(("UNITS", "CCY")) else None:
        return found[1] or found[2], list(by_currency)
    if found := _PER.fullmatch(header):
        return found[1], []
    # The base is the column of ones, or else the large currency that has no column.
    ones = sorted(code for code, own in by_currency.items() if (own["rate"] == 1).all())
    absent = [code for code in ("EUR", "USD") if code not in by_currency]
    base = ones[0] if ones else absent[0] if len(absent) == 1 else home_currency
    others = {code: own for code, own in by_currency.items() if code not in ones}
    conventions = fitting_conventions(base, {code: direction(base, code, own) for code, own in others.items()})
    if all(direction_by_size(base, code, own["rate"]) is None for code, own in others.items()):
        # Rates near 1 would fit many a base, so only the layout of the ECB's file is trusted with them.
        is_as_the_ecb = column is None and base == "EUR" and "USD" in others
        conventions &= {frozenset()} if is_as_the_ecb else set()
    if len(conventions) != 1 or base in others:
        raise _unknown_convention(body, sorted(others), column, home_currency, setting)
    inverted = sorted(conventions.pop())
    if len(inverted) == len(others):
        note(f"read as each currency in {base}.")
    else:
        but = f", but {some(inverted)} in {base}, as dealers quote them" if inverted else ""
        note(f"read as the units of each currency for one {base}{but}.")
    return base, inverted


def _unknown_convention(
    body: Body, currencies: list[str], column: int | None, home_currency: str, setting: ColumnSetting
) -> _DoubtError:
    """`currencies` are those whose rates are not all ones, so none of them can be the base."""
    # Some rate must lead to the universe's currency, which is therefore the base unless the file lists it.
    bases = (
        [base for base in _USUAL_BASES if base not in currencies] if home_currency in currencies else [home_currency]
    )

    def cures(base: str) -> Iterator[_Cure]:
        dealers = inverted_by_dealers(base, set(currencies)) if column is None else frozenset()
        name = f"{base} (which stands for a currency that the file does not list)" if base == _UNNAMED else base
        in_base = f"the price of one unit in {name}"
        conditions = {frozenset[str](): f"each rate is the units for one {name}"}
        conditions.setdefault(frozenset(currencies), f"each rate is {in_base}")
        conditions.setdefault(dealers, f"only the rates of {some(sorted(dealers))} are {in_base}")
        for inverted, condition in conditions.items():
            columns = dict(setting.columns)
            if column is None:
                pairs = {
                    code + base if code in inverted else base + code: columns.pop(code, code) for code in currencies
                }
            else:
                pairs = {f"{'in' if inverted else 'per'}_{base.lower()}": columns.pop("rate", body.header[column])}
            yield _Cure(condition, columns | pairs)

    return _DoubtError(
        f"{body.grid.name} does not show against what its rates are quoted, or which way. Name the pairs, as in EURUSD "
        "for the dollars that a euro costs, or head the column of rates per_eur or per_usd. Its source will say which "
        f"currency is the base, and that may be another than those named here. {_AMOUNTS}",
        [cure for base in bases for cure in cures(base)],
        last_resorts=list(cures(_UNNAMED)) if home_currency in currencies and len(currencies) > 1 else [],
    )


def _wrong_size(
    body: Body, rows: pl.DataFrame, wrong: pl.DataFrame, is_long: bool, setting: ColumnSetting
) -> _DoubtError:
    """`wrong` are those of the `rows` that do not fit. The cure is for rates that are the other way round."""
    first, names = wrong.sort("line", "name").row(0, named=True), sorted(set(wrong["name"]))
    message = (
        f"{body.grid.at(first['line'])} is read as {first['rate']:.6g} {first['quote']} for one {first['base']} on "
        f"{first['date']}, which does not fit the known size of those currencies. Correct the rates of {some(names)}, "
        f"or their names, and check the other rates too. EURUSD or EUR/USD is the dollars that a euro costs. {_AMOUNTS}"
        + " A pair that fx_columns names is believed, whatever its size."
        * (not is_long)
    )
    columns = dict(setting.columns)
    if is_long:
        header = first["header"]
        # Without a base in its header, the column is read by the sizes of its rates, against the dollar.
        is_in_dollars = set(rows["base"]) == {"USD"} and header.upper().endswith("USD") and "EUR" in rows["quote"]
        written = columns.pop(header, header)
        cure = _Cure("the rates are against the dollar, as dealers quote them", columns | {"rate": written})
        return _DoubtError(message, [cure] if is_in_dollars else [])
    if any(name.endswith("=X") for name in names):
        return _DoubtError(message, [])  # A pair that the setting names would no longer be known as Yahoo's.
    for header, name in rows.unique("header", maintain_order=True).select("header", "name").rows():
        if (pair := rate_name(name)) and pair.base and pair.quote and name in names:
            written = columns.pop(header, header)
            columns[pair.quote + pair.base] = written
        elif len(name) == len("USD"):
            # Once the setting names a pair, bare currencies are read only if it names them too.
            columns.setdefault(name, header)
    cure = _Cure(f"the rates of {some(names)} are the other way round", columns)
    return _DoubtError(message, [cure])
