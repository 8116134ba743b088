"""Readers of users' files: prices, membership, sectors, holdings and overrides."""

from tasks.files.holdings import Holdings, read_holdings
from tasks.files.lists import read_members, read_overrides, read_sectors
from tasks.files.prices import PriceFiles, read_prices

__all__ = [
    "Holdings",
    "PriceFiles",
    "read_holdings",
    "read_members",
    "read_overrides",
    "read_prices",
    "read_sectors",
]
