"""Writes the demo's simulated market as files and settings, just as a user would supply their own."""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

import polars as pl

from eigenmart.errors import UserError
from eigenmart.settings.home import SETTINGS_FILE
from eigenmart.simulation import BENCHMARK, simulate_attributes, simulate_market
from eigenmart.warehouse.releases import current_release

_SIGNATURE = "# Eigenmart's demo. Every price is simulated."
_OWN_FILES = ("simulated", "signals.py")
_SETTINGS = f"""{_SIGNATURE}

[universes.demo]
prices = "simulated/prices.parquet"
members = "simulated/members.csv"
sectors = "simulated/sectors.csv"
attributes = "simulated/attributes.csv"
signals = "signals.py"
benchmark = "{BENCHMARK}"
indicator_studies = ["TEC1"]
simulated = true

[universes.demo.holdings.holdings]
file = "simulated/holdings.csv"
nav = 5_000_000
limits = {{ volatility = 0.25, position = 0.25 }}
follows = "defensive"

[portfolios.custom.defensive]
objective = "min_variance"
long_only = true
max_position = 0.08
max_sector = 0.25

[scenarios]
first_half_2022 = {{ from = 2022-01-03, to = 2022-06-30 }}
tech_falls = {{ shocks = {{ Technology = -0.15 }} }}

[clusters]
n_clusters = 6
"""
_PLANTED_SIGNAL = '''

@signal(lookback=0, rank=True)
def analysts() -> pl.Expr:
    """A score from the attributes file. The simulation lets it know a little of the next month."""
    return pl.col("analyst_score")
'''
_HOLDINGS = {
    "TEC1": 0.22,
    "TEC2": 0.18,
    "TEC5": 0.12,
    "FIN3": 0.15,
    "HEA4": 0.14,
    "IND2": 0.10,
    "ENE1": 0.09,
    "ENE6": -0.08,
    "UTI2": -0.07,
    BENCHMARK: 0.15,
}


def write_demo(home: Path) -> None:
    settings = home / SETTINGS_FILE
    is_demo = settings.is_file() and settings.read_bytes().startswith(_SIGNATURE.encode())
    if not is_demo and (
        settings.exists() or current_release(home) or any((home / name).exists() for name in _OWN_FILES)
    ):
        raise UserError(f"{home} holds files that the demo would replace. Give it a folder of its own: --home demo")
    market, folder = simulate_market(), home / "simulated"
    folder.mkdir(parents=True, exist_ok=True)
    # What is there already stays: the user may have been trying changes on it.
    if not is_demo:
        settings.write_text(_SETTINGS, encoding="utf-8")
    if not (signals := home / "signals.py").exists():
        example = files("eigenmart.cli").joinpath("templates", "signals.py").read_text(encoding="utf-8")
        signals.write_text(example + _PLANTED_SIGNAL, encoding="utf-8")
    inputs: dict[str, Callable[[Path], None]] = {
        "members.csv": market.members.write_csv,
        "sectors.csv": market.sectors.write_csv,
        "holdings.csv": pl.DataFrame({"symbol": list(_HOLDINGS), "weight": list(_HOLDINGS.values())}).write_csv,
        "attributes.csv": simulate_attributes(market).write_csv,
        "prices.parquet": market.bars.write_parquet,
    }
    for name, write in inputs.items():
        if not (folder / name).exists():
            write(folder / name)
