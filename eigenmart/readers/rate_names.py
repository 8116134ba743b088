"""What a header or a cell says of an exchange rate: a currency, a pair, or a central bank's code for a series."""

import re
from typing import NamedTuple


class RateName(NamedTuple):
    """A rate is the `quote` currency that `units` of the `base` cost. A side that the name does not give is None."""

    base: str | None
    quote: str | None
    units: int = 1


def _table(text: str) -> dict[str, str]:
    return dict(entry.split("=") for entry in text.split())


# USD, EURUSD, EUR/USD, Yahoo's EURUSD=X and JPY=X, Bloomberg's EURUSD Curncy and Polygon's C:EURUSD.
_PLAIN = re.compile(r"(?:C:)?(?:([A-Z]{3})[-/_. ]?)?([A-Z]{3})(=X| CURNCY|\.FOREX)?")
# The Czech and Polish central banks head a column with the amount whose price it gives, as in 100 JPY.
# A user may add the currency of that price, as in 100 JPYUSD.
_AMOUNT = re.compile(r"(10{0,5}) ?([A-Z]{3})(?:/?([A-Z]{3}))?")

# The Federal Reserve's codes for countries. CH is China, and SZ is Switzerland.
_FED = _table(
    "AL=AUD BZ=BRL CA=CAD CH=CNY DN=DKK EU=EUR HK=HKD IN=INR JA=JPY JP=JPY KO=KRW MA=MYR MX=MXN NO=NOK NZ=NZD "
    "SD=SEK SF=ZAR SI=SGD SL=LKR SZ=CHF TA=TWD TH=THB UK=GBP US=USD"
)
# The Bank of England's spot rates, without their prefix XUDL: the units for one pound, and those for one dollar.
_PER_POUND = _table(
    "ADS=AUD CDS=CAD DKS=DKK ERS=EUR HDS=HKD JYS=JPY NDS=NZD NKS=NOK SFS=CHF SGS=SGD SKS=SEK SRS=SAR TWS=TWD USS=USD "
    "ZRS=ZAR BK25=CZK BK33=HUF BK47=PLN BK78=ILS BK83=MYR BK85=RUB BK87=THB BK89=CNY BK93=KRW BK95=TRY BK97=INR"
)
_PER_DOLLAR = _table(
    "ADD=AUD CDD=CAD DKD=DKK ERD=EUR GBD=GBP HDD=HKD JYD=JPY NDD=NZD NKD=NOK SFD=CHF SGD=SGD SKD=SEK SRD=SAR TWD=TWD "
    "ZRD=ZAR B8KL=BRL BK27=CZK BK35=HUF BK49=PLN BK64=INR BK65=ILS BK66=MYR BK69=RUB BK72=THB BK73=CNY BK74=KRW "
    "BK75=TRY"
)
_COUNTRY = "|".join(_FED)
# Each has the base and the quote as groups, or else the currency that is given beside it is the missing side.
# Codes of monthly series match too, so that the refusal can say what is wrong with them.
_SERIES: tuple[tuple[str, str | None, dict[str, str]], ...] = (
    (rf"(?:FRED[/:])?[DA]?EX(?P<quote>{_COUNTRY})(?P<base>{_COUNTRY})", None, _FED),
    (rf"(?:H10/H10/)?RXI_N\.[BM]\.(?P<quote>{_COUNTRY})", "USD", _FED),
    (rf"(?:H10/H10/)?RXI\$US_N\.[BM]\.(?P<base>{_COUNTRY})", "USD", _FED),
    (rf"(?:.*\W)?XU[DM]L(?P<quote>{'|'.join(_PER_POUND)})", "GBP", _PER_POUND),
    (rf"(?:.*\W)?XU[DM]L(?P<quote>{'|'.join(_PER_DOLLAR)})", "USD", _PER_DOLLAR),
    # The ECB's data portal, the Bundesbank, the Bank of Canada and the Reserve Bank of Australia.
    (r"(?:.*\W)?EXR\.[DM]\.(?P<quote>[A-Z]{3})\.(?P<base>[A-Z]{3})\.SP00\.[AE]\)?", None, {}),
    (r"BBEX3\.[DM]\.(?P<quote>[A-Z]{3})\.EUR\.BB\.AC\.(?:000|A0\d)", "EUR", {}),
    (r"FXM?(?P<base>[A-Z]{3})CAD", "CAD", {}),
    (r"A\$1=(?P<quote>[A-Z]{3})", "AUD", {}),
)


def rate_name(text: str) -> RateName | None:
    """Returns None for text that names no currency."""
    if series := series_name(text):
        return series
    found = _PLAIN.fullmatch(text.upper())
    return RateName(found[1] or ("USD" if found[3] == "=X" else None), found[2]) if found else None


def series_name(text: str) -> RateName | None:
    """Returns what a central bank's name for a series stands for, or None if the text is no such name."""
    text = " ".join(text.upper().split())
    for pattern, other_side, currencies in _SERIES:
        if found := re.fullmatch(pattern, text):
            sides = {side: currencies.get(code, code) for side, code in found.groupdict().items()}
            return RateName(sides.get("base", other_side), sides.get("quote", other_side))
    amount = _AMOUNT.fullmatch(text)
    return RateName(amount[2], amount[3], int(amount[1])) if amount else None
