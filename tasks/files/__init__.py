"""Readers of users' files: prices, membership, sectors, holdings and overrides."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import polars as pl

from warehouse.errors import UserError

DateOrder = Literal["dmy", "mdy"] | None
Decimal = Literal[".", ","] | None
FIELDS = ["open", "high", "low", "close", "adj_close", "volume", "dividend", "split"]
NAMES = {
    "ticker": "symbol", "start_date": "start", "end_date": "end", "opt-in": "start", "opt-out": "end",
    "security": "name", "gics sector": "sector",
}  # fmt: skip


@dataclass(frozen=True)
class PriceFiles:
    bars: pl.DataFrame
    notes: list[str]


@dataclass(frozen=True)
class Holdings:
    unit: Literal["weight", "value", "shares"]
    rows: pl.DataFrame


def _read(path: Path, needed: list[str], optional: list[str]) -> pl.DataFrame:
    if not path.is_file():
        raise UserError(f"{path} does not exist. Check the path.")
    frame = pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path, infer_schema=False)
    frame = frame.rename(lambda name: NAMES.get(name.lower(), name.lower()))
    if missing := [name for name in needed if name not in frame.columns]:
        raise UserError(f"{path} has no {missing[0]} column. Add one.")
    frame = frame.with_columns(pl.lit(None).alias(name) for name in optional if name not in frame.columns)
    dates = [name for name in ("date", "start", "end") if frame.schema.get(name) == pl.String]
    return frame.with_columns(pl.col(dates).str.to_date("%Y-%m-%d")).select(*needed, *optional)


def read_prices(
    patterns: Sequence[str],
    base: Path,
    *,
    symbol: str | None = None,
    date_order: DateOrder = None,
    decimal: Decimal = None,
) -> PriceFiles:
    names = [str(base / Path(pattern).expanduser()) for pattern in patterns]
    paths = [Path(found) for name in names for found in glob.glob(name) or [name]]  # noqa: PTH207
    others = [field for field in FIELDS if field != "close"]
    bars = pl.concat(
        _read(path, ["symbol", "date", "close"], others).select(
            "symbol", "date", pl.col(FIELDS).cast(pl.Float64).fill_nan(None)
        )
        for path in paths
    ).with_columns(pl.col("dividend").replace(0, None), pl.col("split").replace([0, 1], None))
    return PriceFiles(bars.sort("symbol", "date"), [f"{bars.height:,} rows"])


def read_members(path: Path, *, date_order: DateOrder = None) -> pl.DataFrame:
    return _read(path, ["symbol", "start"], ["end"]).cast({"end": pl.Date})


def read_sectors(path: Path) -> pl.DataFrame:
    return _read(path, ["symbol"], ["name", "sector"]).cast(pl.String)


def read_holdings(path: Path, *, date_order: DateOrder = None, decimal: Decimal = None) -> Holdings:
    frame = _read(path, ["symbol"], ["date", "weight", "value", "shares"])
    for unit in ("weight", "value", "shares"):
        if frame[unit].count():
            amount = pl.col(unit).cast(pl.Float64).alias("amount")
            return Holdings(unit, frame.select("symbol", pl.col("date").cast(pl.Date), amount))
    raise UserError(f"{path} has no weight, value or shares column. Add one.")


def read_overrides(path: Path, *, date_order: DateOrder = None, decimal: Decimal = None) -> pl.DataFrame:
    frame = _read(path, ["symbol", "date", "close"], ["note"])
    return frame.with_columns(
        pl.col("close").replace("exclude", None).cast(pl.Float64), pl.col("note").cast(pl.String)
    )
