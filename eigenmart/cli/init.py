"""Writes a new user's eigenmart.toml."""

import json
import shlex
import textwrap
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import TypeAdapter, ValidationError

from eigenmart.errors import UserError
from eigenmart.numerics.windows import MIN_SYMBOLS
from eigenmart.paths import local_path
from eigenmart.readers import read_prices
from eigenmart.settings.home import SETTINGS_FILE, require_usable_path
from eigenmart.settings.universe import PriceColumns

_TEMPLATES = Path(__file__).parent / "templates"
_SECTORS_FILE = "us_sectors.csv"


def write_settings(home: Path, prices: str | None, **reading: Any) -> list[str]:
    """Returns the lines to print. `reading` holds the options of `read_prices`."""
    require_usable_path(home)
    path = home / SETTINGS_FILE
    if path.exists():
        raise UserError(f"{path} exists already. Edit it, or choose another --home.")
    if prices in (None, "yahoo"):
        universes, lines = _from_yahoo(home)
    else:
        universes, lines = _from_files(home, str(prices), {key: value for key, value in reading.items() if value})
    home.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{universes}\n{_template('defaults.toml')}", encoding="utf-8")
    where = "" if home == Path.cwd() else f" --home {shlex.quote(str(home))}"
    return [*lines, f"Wrote {path}. Next: eigenmart run{where}"]


def to_columns(options: list[str]) -> dict[str, str | int]:
    """The `columns` setting, from options such as close=Mid."""
    columns: dict[str, str | int] = {}
    for option in options:
        role, is_given, name = option.partition("=")
        if not is_given:
            raise UserError(f"--column {option} should say what the column holds, as in close={option}.")
        columns[role] = int(name) if name.isdecimal() else name
    try:
        return TypeAdapter(PriceColumns).validate_python(columns)
    except ValidationError as error:
        raise UserError(f"--column: {error.errors()[0]['msg'].removeprefix('Value error, ')}.") from None


def _from_yahoo(home: Path) -> tuple[str, list[str]]:
    home.mkdir(parents=True, exist_ok=True)
    if not (home / _SECTORS_FILE).exists():
        (home / _SECTORS_FILE).write_text(_template(_SECTORS_FILE), encoding="utf-8")
    symbols = pl.read_csv(_TEMPLATES / _SECTORS_FILE)["symbol"]
    listed = " ".join(f"{_toml(symbol)}," for symbol in symbols)
    wrapped = textwrap.indent(textwrap.fill(listed, 96, break_on_hyphens=False), "    ")
    line = (
        f"{len(symbols)} large US stocks with SPY as benchmark and BIL as cash, and BTC, DOGE and XRP, all from Yahoo."
    )
    return _template("yahoo.toml").format(symbols=wrapped, strategy=_strategy("us", len(symbols))), [line]


def _from_files(home: Path, prices: str, reading: dict[str, Any]) -> tuple[str, list[str]]:
    typed = local_path(prices, "--prices")
    files = read_prices([prices], Path.cwd(), **reading)
    # The user typed the path from where they stand, but the settings count from their own folder.
    pattern = typed.expanduser().resolve()
    written = pattern.relative_to(home) if pattern.is_relative_to(home) else pattern
    source = "\n".join(f"{key} = {_toml(value)}" for key, value in {"prices": str(written), **reading}.items())
    symbols = files.bars["symbol"].unique().sort().to_list()
    # With so few symbols, indicator studies are the only analysis that there is to run.
    is_small = len(symbols) < MIN_SYMBOLS
    studies = f"indicator_studies = {_toml(symbols)}" if is_small else f"# indicator_studies = {_toml(symbols[:1])}"
    strategy = (
        "" if is_small else "\n" + _strategy("main", files.bars.filter(pl.col("date") == pl.col("date").max()).height)
    )
    return _template("files.toml").format(source=source, studies=studies, strategy=strategy), files.notes


def _strategy(universe: str, n_symbols: int) -> str:
    """Its cap on a position can be met with a third of the symbols."""
    cap = next((cap for cap in (0.05, 0.1, 0.25, 0.5) if cap * n_symbols >= 3), 1)
    return _template("strategy.toml").format(universe=universe, max_position=cap)


def _template(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="utf-8")


def _toml(value: str | int | list[str] | dict[str, str | int]) -> str:
    """JSON's strings, numbers and arrays are TOML's too."""
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_toml(own)}' for key, own in value.items())} }}"
    return json.dumps(value, ensure_ascii=False)
