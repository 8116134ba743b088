"""Takes a numpy, polars or pandas table of days by variables, and keeps its labels and dates."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.windows import exclusion_reasons

# (n_days, n_variables). A frame may have its dates in one more column or, in pandas, as its index.
TableLike = Any


@dataclass(frozen=True)
class Observations:
    values: Floats  # (n_days, n_variables), with NaN for a gap
    names: list[str]  # "0", "1", ... for a bare array
    dates: list[date] | None  # datetimes only where a day has several rows

    @classmethod
    def of(cls, table: TableLike, variables: Sequence[str] | None = None) -> "Observations":
        dates = None
        if hasattr(table, "columns"):
            table, dates = _without_dates(table)
        names = [str(name) for name in (getattr(table, "columns", []) if variables is None else variables)]
        values = np.asarray(table, dtype=np.float64)
        if values.ndim != 2:
            raise ValueError(f"Expected a table of days by variables, not an array of shape {values.shape}")
        if names and len(names) != values.shape[1]:
            raise ValueError(f"{len(names)} names were given for {values.shape[1]} variables")
        if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
            raise ValueError(f"These names are given to several columns: {', '.join(repeated)}")
        return cls(
            np.where(np.isfinite(values), values, np.nan), names or list(map(str, range(values.shape[1]))), dates
        )

    def require_usable(self) -> None:
        """Refuse a table that has no meaningful correlation matrix."""
        if len(self.values) < 3 or len(self.names) < 2:
            raise ValueError(f"Need at least 3 rows and 2 variables, not {len(self.values)} and {len(self.names)}")
        if reasons := exclusion_reasons(self.values):
            listed = "; ".join(f"{self.names[column]} ({reason})" for column, reason in sorted(reasons.items()))
            raise ValueError(f"Drop these variables, or the rows that they lack: {listed}")

    def require_date_order(self) -> None:
        for earlier, later in pairwise(self.dates or []):
            if earlier is None or later is None or not earlier < later:
                raise ValueError(f"Sort the rows by date, oldest first, with one for each: {later} follows {earlier}")


def dated_frame(dates: list[date] | None, columns: Mapping[str, Any] | pl.DataFrame) -> pl.DataFrame:
    """With a `date` column first, if there are dates. NaN becomes null."""
    frame = pl.DataFrame(columns, nan_to_null=True)
    return frame if dates is None else pl.DataFrame([pl.Series("date", dates), *frame])


def _without_dates(frame: Any) -> tuple[Any, list[date] | None]:
    """The frame's numeric columns, and its dates."""
    is_polars = isinstance(frame, pl.DataFrame)
    others = [name for name, dtype in zip(frame.columns, frame.dtypes, strict=True) if not _is_number(dtype)]
    dated = [name for name in others if _are_dates(frame[name])][:1]
    if not_numbers := [str(name) for name in others if name not in dated]:
        raise ValueError(f"These columns are not numbers; drop them, or parse one as dates: {', '.join(not_numbers)}")
    stamps = frame[dated[0]] if dated else _index_stamps(getattr(frame, "index", []))
    numbers = frame.drop(dated) if is_polars else frame.drop(columns=dated).astype(float)
    if not _are_dates(stamps):
        return numbers, None
    days = [stamp.date() if isinstance(stamp, datetime) else stamp for stamp in stamps]
    return numbers, days if len(set(days)) == len(set(stamps)) else list(stamps)


def _index_stamps(index: Any) -> Any:
    """pandas also has dates as periods, and as text where a CSV was read without parsing them."""
    if hasattr(index, "end_time"):
        return index.end_time
    if all(isinstance(label, str) and re.match(r"\d{4}-\d\d-\d\d", label) for label in index):
        return [datetime.fromisoformat(label) for label in index]
    return index


def _are_dates(values: Any) -> bool:
    return isinstance(next(iter(values), None), date)


def _is_number(dtype: Any) -> bool:
    return bool(dtype.is_numeric() if hasattr(dtype, "is_numeric") else dtype.kind in "fiub")
