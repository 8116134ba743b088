"""Readers of users' files: prices, members, sectors, holdings, attributes, overrides, renames and exchange rates."""

from eigenmart.readers.attributes import read_attributes
from eigenmart.readers.holdings import read_holdings
from eigenmart.readers.members import read_members
from eigenmart.readers.overrides import read_overrides
from eigenmart.readers.price_files import PriceFiles, read_prices
from eigenmart.readers.rates import read_rates
from eigenmart.readers.renames import read_renames
from eigenmart.readers.sectors import read_sectors

__all__ = [
    "PriceFiles",
    "read_attributes",
    "read_holdings",
    "read_members",
    "read_overrides",
    "read_prices",
    "read_rates",
    "read_renames",
    "read_sectors",
]
