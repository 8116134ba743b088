"""What a page is made of. All text in these blocks is plain: the template and the script escape it."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any, ClassVar, Literal

Row = dict[str, Any]
Figure = dict[str, Any]  # a plotly.js figure: data and layout
Tone = Literal["plain", "good", "warning"]


@dataclass(frozen=True)
class Stat:
    label: str
    value: str
    detail: str = ""
    tone: Tone = "plain"


@dataclass(frozen=True)
class Stats:
    kind: ClassVar[str] = "stats"
    stats: list[Stat]


@dataclass(frozen=True)
class Notice:
    kind: ClassVar[str] = "notice"
    text: str
    tone: Tone = "plain"
    stale_on: date | None = None  # from this day the reader's browser says that the page is out of date


@dataclass(frozen=True)
class Sentences:
    kind: ClassVar[str] = "sentences"
    title: str
    source: str  # the published tables that hold what it shows
    sentences: list[str]
    caption: str = ""
    is_half: bool = False


@dataclass(frozen=True)
class Chart:
    kind: ClassVar[str] = "chart"
    title: str
    source: str
    views: dict[str, Figure]  # several become tabs
    caption: str = ""
    is_half: bool = False


@dataclass(frozen=True)
class TableBlock:
    kind: ClassVar[str] = "table"
    title: str
    source: str
    columns: dict[str, list[str]]
    numeric: tuple[str, ...] = ()  # the columns to align right
    caption: str = ""
    is_half: bool = False
    swatches: list[str] = field(default_factory=list)  # a colour for each row


Block = Stats | Notice | Sentences | Chart | TableBlock


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]
    lede: str = ""
    headlines: list[Stat] = field(default_factory=list)  # for the top of the page
