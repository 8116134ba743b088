"""Decides the base currency and the direction of a file's rates, or refuses the file with settings that would."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from eigenmart.errors import UserError
from eigenmart.readers.column_setting import ColumnMap, ColumnSetting
from eigenmart.readers.grids import Body
from eigenmart.readers.rate_directions import direction, direction_by_size, fitting_conventions, inverted_by_dealers
from eigenmart.readers.rate_names import rate_name
from eigenmart.readers.records import Listener
from eigenmart.words import some

PER_BASE_HEADER, IN_BASE_HEADER = (
    re.compile(r"(?:.*[ _])?PER[ _]?([A-Z]{3})"),
    re.compile(r"(?:.*[ _])?(?:IN|TO)[ _]([A-Z]{3})|([A-Z]{3})[ _]PER[ _].+"),
)
UNNAMED_CURRENCY = "XXX"  # the code that ISO 4217 has for no currency
_USUAL_BASES = ("USD", "EUR", "GBP", "CHF", "JPY")
_AMOUNTS = "If a rate is the price of 100 units, write that before its name in the file, as in 100 JPYUSD."


class Cure(NamedTuple):
    """A value of `fx_columns`, and what must be true of the file for it to be right."""

    condition: str
    columns: ColumnMap


class DoubtError(UserError):
    """A refusal, with cures that have yet to be tried. The last resorts are offered only if no other cure works."""

    def __init__(self, message: str, cures: Sequence[Cure], last_resorts: Sequence[Cure] = ()) -> None:
        super().__init__(message)
        self.cures, self.last_resorts = cures, last_resorts


def find_reversed_pairs(rows: pl.DataFrame, setting: ColumnSetting) -> pl.DataFrame:
    """Economists write JPY/USD for the yen that a dollar costs, which dealers call USD/JPY."""
    pairs = rows.drop_nulls(["base", "quote"]).filter(pl.col("name").str.len_chars() > len("USD"))
    found = [rows.clear()]
    for (header, base, quote), own in pairs.partition_by("header", "base", "quote", as_dict=True).items():
        # Only a slash is read both ways, so only then may history overrule a pair that is near parity.
        fits = direction(base, quote, own) if "/" in header else direction_by_size(base, quote, own["rate"])
        if fits is False and header not in setting.columns:
            found.append(own)
    return pl.concat(found)


def find_convention(
    body: Body, rows: pl.DataFrame, column: int | None, home_currency: str, setting: ColumnSetting, note: Listener
) -> tuple[str, list[str]]:
    """For bare currencies: the base, and the currencies whose rates are the price of one unit in the base."""
    by_currency = {code: own for (code,), own in rows.partition_by("quote", as_dict=True).items()}
    header = "" if column is None else body.header[column].upper()
    if found := IN_BASE_HEADER.fullmatch(header) if not header.startswith(("UNITS", "CCY")) else None:
        return found[1] or found[2], list(by_currency)
    if found := PER_BASE_HEADER.fullmatch(header):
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
) -> DoubtError:
    """`currencies` are those whose rates are not all ones, so none of them can be the base."""
    # Some rate must lead to the universe's currency, which is therefore the base unless the file lists it.
    bases = (
        [base for base in _USUAL_BASES if base not in currencies] if home_currency in currencies else [home_currency]
    )

    def cures(base: str) -> Iterator[Cure]:
        dealers = inverted_by_dealers(base, set(currencies)) if column is None else frozenset()
        name = f"{base} (which stands for a currency that the file does not list)" if base == UNNAMED_CURRENCY else base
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
            yield Cure(condition, columns | pairs)

    return DoubtError(
        f"{body.grid.name} does not show against what its rates are quoted, or which way. Name the pairs, as in EURUSD "
        "for the dollars that a euro costs, or head the column of rates per_eur or per_usd. Its source will say which "
        f"currency is the base, and that may be another than those named here. {_AMOUNTS}",
        [cure for base in bases for cure in cures(base)],
        last_resorts=list(cures(UNNAMED_CURRENCY)) if home_currency in currencies and len(currencies) > 1 else [],
    )


def wrong_size_error(
    body: Body, rows: pl.DataFrame, wrong: pl.DataFrame, is_long: bool, setting: ColumnSetting
) -> DoubtError:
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
        cure = Cure("the rates are against the dollar, as dealers quote them", columns | {"rate": written})
        return DoubtError(message, [cure] if is_in_dollars else [])
    if any(name.endswith("=X") for name in names):
        return DoubtError(message, [])  # A pair that the setting names would no longer be known as Yahoo's.
    for header, name in rows.unique("header", maintain_order=True).select("header", "name").rows():
        if (pair := rate_name(name)) and pair.base and pair.quote and name in names:
            written = columns.pop(header, header)
            columns[pair.quote + pair.base] = written
        elif len(name) == len("USD"):
            # Once the setting names a pair, bare currencies are read only if it names them too.
            columns.setdefault(name, header)
    cure = Cure(f"the rates of {some(names)} are the other way round", columns)
    return DoubtError(message, [cure])
