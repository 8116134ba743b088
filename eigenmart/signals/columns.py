"""The names that a signal can read, and those that nothing of the user's may take."""

import re
import unicodedata

BAR_COLUMNS = ("open", "high", "low", "dollar_volume")
OWN_COLUMNS = ("symbol", "date", "level", "returns", *BAR_COLUMNS)
# Beside the values in a training set.
LABEL_COLUMNS = ("symbol", "date", "sector", "forward_return", "label_start", "label_end")
MARKET_CAP = "market_cap"
STYLES = ("beta", "liquidity", "momentum", "reversal", "size", "volatility")

_MARKET_CAP = re.compile(r"^(?:(?:market|mkt|m)_?cap(?:itali[sz]ation)?|total_mv|总市值)(?=$|_)")


def attribute_name(header: str) -> str:
    """`P/E` is `p_e`, and `MktCap (USD)` is `market_cap_usd`."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", header).lower())
    return _MARKET_CAP.sub(MARKET_CAP, "_".join(words))


def is_taken(name: str) -> bool:
    """Whether a column or a built-in feature has it, so that no attribute can."""
    return name in (*OWN_COLUMNS, *LABEL_COLUMNS) or bool(re.fullmatch(r"(momentum|volatility|zscore)_\d+", name))
