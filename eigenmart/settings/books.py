"""A universe's `holdings`: the user's books, and their limits."""

from datetime import date
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from eigenmart.settings.ingest import Currency, Exchange
from eigenmart.settings.section import LocalPath, SettingsSection, column_map, fraction

_BOOK_COLUMNS = (
    "symbol", "date", "weight", "value", "shares", "side", "price", "name", "account", "currency", "exchange", "id",
    "asset_class", "net_value", "delta", "multiplier", "underlying", "action", "position_type", "acquired", "right",
    "strike", "expiry", "position_delta",
)  # fmt: skip


class Limits(SettingsSection):
    volatility: Annotated[float | None, fraction(2)] = None
    value_at_risk: Annotated[float | None, fraction(0.5)] = None
    tracking_error: Annotated[float | None, fraction(1)] = None
    beta: Annotated[float, Field(gt=0, le=10)] | None = None
    position: Annotated[float | None, fraction(2)] = None
    sector: Annotated[float | None, fraction(2)] = None


def _by_pattern(value: object) -> object:
    return value if isinstance(value, dict) else {"*": value}


LineClass = Literal[
    "stock", "cash", "option", "future", "swap", "bond", "other", "long", "short", "net value", "ignore"
]


class BookReading(SettingsSection):
    """The settings that say how a book's file is read. They are kept with each night's file."""

    account: Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)] | None = None
    nav: Annotated[float, Field(gt=0)] | None = None
    splits_checked: bool = False
    currency: Currency | None = None  # or LOCAL, for each line's own
    exchange: Exchange | None = None
    columns: Annotated[dict[str, str | int], column_map(*_BOOK_COLUMNS)] | None = None
    classes: dict[str, LineClass] = {}
    multipliers: dict[str, Annotated[float, Field(gt=0)]] = {}
    # By default these are the universe's.
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None


class BookSettings(BookReading):
    file: Annotated[LocalPath, Field(min_length=1)]
    start: date | None = None
    benchmark: str | None = None
    limits: Limits = Limits()
    follows: str | None = None
    lot: Annotated[dict[str, Annotated[float, Field(gt=0)]], BeforeValidator(_by_pattern)] = {}


def books_by_name(value: object) -> dict[str, object]:
    """A file alone is one book, named holdings."""
    if isinstance(value, str) or (isinstance(value, dict) and isinstance(value.get("file"), str)):
        value = {"holdings": value} if value else {}
    if not isinstance(value, dict):
        raise ValueError("should be a file, or a section for each book, such as [universes.us.holdings.fund]")
    return {name: {"file": book} if isinstance(book, str) else book for name, book in value.items()}


Books = Annotated[dict[str, BookSettings], BeforeValidator(books_by_name)]
