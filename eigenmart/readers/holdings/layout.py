"""What the settings say about how a book's file is laid out."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from eigenmart.readers.column_setting import ColumnMap
from eigenmart.readers.dates import DateOrder
from eigenmart.readers.holdings.classes import Classes
from eigenmart.readers.numbers import DecimalMark


@dataclass(frozen=True)
class Layout:
    account: str | None = None
    columns: ColumnMap = field(default_factory=dict)
    classes: Classes = field(default_factory=dict)
    multipliers: Mapping[str, float] = field(default_factory=dict)
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
