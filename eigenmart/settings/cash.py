"""`portfolios.cash_rate`, which is a number, a symbol or a file of dated rates. With 0, there is no cash rate."""

import re
from typing import Annotated

from pydantic import BeforeValidator

from eigenmart.settings.section import column_map, require_no_url

_FILE = re.compile(r"[/\\]|\.(csv|tsv|txt|parquet|pq|xls[xm]?|ods|json|zip|gz|bz2|xz|zst)$", re.IGNORECASE)
_NUMBER_IN_QUOTES = re.compile(r"[-+]?\d*[.,]\d+|\d?|.*%")
_YAHOO_YIELDS = ("^IRX", "^FVX", "^TNX", "^TYX")
USE_A_FUND_OR_A_FILE = (
    'Set cash_rate = "BIL" or another fund of bills in the universe\'s currency, or save the yields with their dates '
    'and set cash_rate = "rates.csv"'
)


def is_file(cash_rate: str) -> bool:
    return bool(_FILE.search(cash_rate))


def _check(value: object) -> object:
    if isinstance(value, str) and value.strip().upper() in _YAHOO_YIELDS:
        raise ValueError(f"is a yield, and a symbol here must have a price. {USE_A_FUND_OR_A_FILE}")
    is_name = isinstance(value, str) and not _NUMBER_IN_QUOTES.fullmatch(require_no_url(value).strip())
    is_rate = isinstance(value, int | float) and not isinstance(value, bool) and -0.1 <= value <= 0.5
    if is_name or is_rate:
        return value
    raise ValueError(
        "should be a fraction a year from -0.1 to 0.5 with no quotes, such as 0.04 for 4%, "
        'or a symbol such as "BIL", or the path of a file such as "DTB3.csv"'
    )


CashRate = Annotated[float | str, BeforeValidator(_check)]
CashRateColumns = Annotated[dict[str, str | int], column_map("date", "rate")]
