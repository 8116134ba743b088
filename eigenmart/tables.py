"""Takes a numpy, polars or pandas table of variables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenmart.arrays import Floats
from eigenmart.windows import exclusion_reasons

Table = Any  # (n_days, n_variables): whatever numpy can make an array of, with optional `columns`


def named_values(table: Table, variables: Sequence[str] | None = None) -> tuple[Floats, list[str]]:
    """The table as floats, with NaN for a gap, and its column names (0, 1, ... for a bare array)."""
    types = getattr(table, "dtypes", [])
    names = [str(name) for name in variables or getattr(table, "columns", [])]
    # Dates would convert to numbers without complaint, and pass for a variable.
    not_numbers = [name for name, dtype in zip(names, types, strict=False) if not _is_number(dtype)]
    if not_numbers:
        raise ValueError(f"These columns are not numbers; drop them: {', '.join(not_numbers)}")
    values = np.asarray(table, dtype=np.float64)
    if values.ndim != 2:
        raise ValueError(f"Expected a table of days by variables, not an array of shape {values.shape}")
    if names and len(names) != values.shape[1]:
        raise ValueError(f"{len(names)} names were given for {values.shape[1]} variables")
    return np.where(np.isfinite(values), values, np.nan), names or [str(i) for i in range(values.shape[1])]


def require_usable(values: Floats, names: Sequence[str]) -> None:
    """Refuse a table that has no meaningful correlation matrix."""
    if len(values) < 3 or len(names) < 2:
        raise ValueError(f"Need at least 3 rows and 2 variables, not {len(values)} and {len(names)}")
    if reasons := exclusion_reasons(values):
        listed = "; ".join(f"{names[column]} ({reason})" for column, reason in sorted(reasons.items()))
        raise ValueError(f"Drop these variables, or the rows that they lack: {listed}")


def _is_number(dtype: Any) -> bool:
    return bool(dtype.is_numeric() if hasattr(dtype, "is_numeric") else dtype.kind in "fiub")
