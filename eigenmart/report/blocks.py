"""What a page is made of. All text in these blocks is plain: the template and the scripts escape it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal
from urllib.parse import quote

Row = dict[str, Any]
Figure = dict[str, Any]  # a plotly.js figure: data and layout
Tone = Literal["plain", "good", "warning", "bad"]


def anchor(*names: str) -> str:
    """An id that is the same every night, so that it can be bookmarked."""
    return "/".join(quote(name, safe="") for name in names)


@dataclass(frozen=True)
class Stat:
    label: str
    value: str
    detail: str = ""
    tone: Tone = "plain"
    link: str = ""  # an anchor


@dataclass(frozen=True)
class Stats:
    kind: ClassVar[str] = "stats"
    stats: list[Stat]


@dataclass(frozen=True)
class Notice:
    kind: ClassVar[str] = "notice"
    text: str
    tone: Tone = "plain"
    lines: Sequence[str] = ()  # many are folded


@dataclass(frozen=True)
class Heading:
    kind: ClassVar[str] = "heading"
    title: str
    lede: str = ""


@dataclass(frozen=True)
class Chart:
    kind: ClassVar[str] = "chart"
    title: str
    source: str  # the published tables that hold what it shows
    views: dict[str, Figure]  # the reader chooses among several
    caption: str = ""
    is_half: bool = False


@dataclass(frozen=True)
class Column:
    key: str
    title: str
    spec: str | Callable[[Row], str] = ""  # the format of its numbers, such as ".1%"; none for text
    note: "Column | None" = None  # in small type, in the same cell
    link: str = ""  # the key of each row's anchor
    tone: str = ""  # the key of each row's tone
    swatch: str = ""  # the key of each row's colour
    has_bar: bool = False
    has_total: bool = False


@dataclass(frozen=True)
class TableBlock:
    """It is left out if it has no rows, and so is a column that has no values."""

    kind: ClassVar[str] = "table"
    title: str
    source: str
    rows: list[Row]
    columns: list[Column]
    caption: str = ""
    is_half: bool = False
    n_shown: int = 10  # until the reader asks for all
    has_header: bool = True
    anchor: str = ""
    only_saved: Sequence[Column] = ()  # more columns, for the CSV file


Block = Stats | Notice | Heading | Chart | TableBlock


@dataclass(frozen=True)
class Screen:
    """What one link of the contents opens."""

    anchor: str
    title: str
    blocks: list[Block]
    subtitle: str = ""
    tone: Tone = "plain"  # of its link
    is_simulated: bool = False
