"""Arrays as long-form rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats, Ints


def long_rows(row_keys: Mapping[str, Any], column_keys: Mapping[str, Any], **matrices: Floats) -> pl.DataFrame:
    """One row for each cell of equally shaped matrices. Each key gives a label to every row, or column."""
    n_rows, n_columns = next(iter(matrices.values())).shape
    rows, columns = np.divmod(np.arange(n_rows * n_columns), max(n_columns, 1))
    return pl.DataFrame(
        {name: pl.Series(labels)[rows] for name, labels in row_keys.items()}
        | {name: pl.Series(labels)[columns] for name, labels in column_keys.items()}
        | {name: matrix.ravel() for name, matrix in matrices.items()}
    )


def with_keys(rows: pl.DataFrame, **keys: Any) -> pl.DataFrame:
    """Add constant columns. polars' own `with_columns` would take a text for a column's name."""
    return rows.hstack([pl.Series(name, [value]).new_from_index(0, len(rows)) for name, value in keys.items()])


def as_matrix(rows: pl.DataFrame, row_key: str, column_key: str, value: str) -> tuple[list[Any], list[Any], Floats]:
    """The reverse of `long_rows`, for rows that fill a whole matrix: sorted labels, and the values."""
    row_labels, column_labels = (rows[key].unique().sort().to_list() for key in (row_key, column_key))
    values = rows.sort(row_key, column_key)[value].to_numpy()
    return row_labels, column_labels, values.reshape(len(row_labels), len(column_labels))


def places(ordered: Sequence[Any] | pl.Series, values: pl.Series) -> Ints:
    """Where each of `values` stands among sorted labels, or would be put."""
    return pl.Series(ordered, dtype=values.dtype).search_sorted(values).to_numpy().astype(np.int64)


def by_symbol(symbols: Sequence[str], rows: pl.DataFrame, column: str, missing: float) -> Floats:
    """That column of `rows`, in the order of `symbols`. A null is NaN, and rows of other symbols are passed over."""
    places = rows["symbol"].cast(pl.Enum(symbols), strict=False).to_physical()
    values = np.full(len(symbols), missing, dtype=float)
    values[places.drop_nulls().to_numpy()] = rows[column].filter(places.is_not_null()).cast(pl.Float64).to_numpy()
    return values
