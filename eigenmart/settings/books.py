"""A universe's `holdings`: the user's books, and their limits."""

from datetime import date
from typing import Annotated

from pydantic import BeforeValidator, Field

from eigenmart.settings.section import SettingsSection, column_map

_BOOK_COLUMNS = (
    "symbol", "date", "weight", "value", "shares", "side", "price", "name", "account", "currency", "exchange", "id",
    "asset_class", "net_value", "delta", "multiplier", "underlying", "action",
)  # fmt: skip


def _fraction(most: float) -> BeforeValidator:
    def check(value: object) -> object:
        if isinstance(value, str) or (isinstance(value, int | float) and not 0 < value <= most):
            raise ValueError(f"should be a fraction of the account up to {most:g}, such as 0.08 for 8%")
        return value

    return BeforeValidator(check)


class Limits(SettingsSection):
    volatility: Annotated[float | None, _fraction(2)] = None
    value_at_risk: Annotated[float | None, _fraction(0.5)] = None
    tracking_error: Annotated[float | None, _fraction(1)] = None
    beta: Annotated[float, Field(gt=0, le=10)] | None = None
    position: Annotated[float | None, _fraction(2)] = None
    sector: Annotated[float | None, _fraction(2)] = None


class BookSettings(SettingsSection):
    file: Annotated[str, Field(min_length=1)]
    account: Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)] | None = None
    nav: Annotated[float, Field(gt=0)] | None = None
    start: date | None = None
    splits_checked: bool = False
    benchmark: str | None = None
    limits: Limits = Limits()
    columns: Annotated[dict[str, str | int], column_map(*_BOOK_COLUMNS)] | None = None


def _by_name(value: object) -> object:
    """A file alone is one book, named holdings."""
    if isinstance(value, str) or (isinstance(value, dict) and isinstance(value.get("file"), str)):
        value = {"holdings": value} if value else {}
    if not isinstance(value, dict):
        raise ValueError("should be a file, or a section for each book, such as [universes.us.holdings.fund]")
    return {name: {"file": book} if isinstance(book, str) else book for name, book in value.items()}


Books = Annotated[dict[str, BookSettings], BeforeValidator(_by_name)]
