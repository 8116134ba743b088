"""Times in nanoseconds since 1970, as market data vendors write them."""

from datetime import date

import polars as pl
import pytest

from eigenmart.errors import UserError
from eigenmart.readers import read_prices

DAYS = [date(2024, 1, 2), date(2024, 1, 3)]
MIDNIGHT, DAY = 1704153600 * 10**9, 86400 * 10**9


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("header", ["window_start", "ts_event", "timestamp", "bar"])
@pytest.mark.parametrize("into_the_day", [0, 5 * 3600 * 10**9, DAY - 1])
def test_a_price_file_is_dated_by_them(tmp_path, suffix, header, into_the_day):
    stamps = [MIDNIGHT + into_the_day, MIDNIGHT + DAY + into_the_day]
    bars = pl.DataFrame({"ticker": "A", "volume": 900_000_000, "close": [30.5, 31.0], header: stamps})
    getattr(bars, f"write_{suffix}")(tmp_path / f"a.{suffix}")
    assert read_prices(["."], tmp_path).bars.select("date", "close").rows() == [(DAYS[0], 30.5), (DAYS[1], 31.0)]


def test_prices_in_billionths_are_refused(save):
    path = save(f"ts_event,rtype,close,symbol\n{MIDNIGHT},35,231460000000,A\n")
    with pytest.raises(UserError, match="in billionths"):
        read_prices([path.name], path.parent)
