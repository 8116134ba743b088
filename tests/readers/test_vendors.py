"""Real exports. The expected values are copied from the first and last lines of each file."""

import pytest

from eigenmart.errors import UserError
from eigenmart.readers import read_prices

# file, symbol (- for the file's name), rows, first date and close, last date and close
DAILY = """
ariva-semicolon_gold - 300 2018-10-10 1038.96 2019-12-11 1323.38
baostock_601727 sh.601727 300 2008-12-05 6.04707 2010-03-02 8.4611844
cryptodatadownload_Binance_BTCUSDT_d BTC/USDT 300 2021-04-02 58950.01 2022-01-26 36844.49
infomoney-decimal-comma_LAME4 - 300 2019-08-09 19.18 2020-10-21 26.58
investing_Bitcoin - 300 2023-11-25 37787.0 2024-09-19 62938.6
investing_USDollar - 300 2011-01-03 79.13 2012-02-24 78.35
mt4_AUDJPY1440 - 300 1993-05-17 78.16 1994-07-20 72.84
mt5-bars_BTCUSD_Daily - 300 2019-01-01 3797.9 2019-10-27 9550.1
mt5-bars_EURUSD_Daily - 241 2025-01-02 1.02655 2025-12-04 1.16437
mt5-utf16_EURUSDDaily - 300 2003-02-19 1.0749 2004-04-13 1.1948
nasdaq-2020_AAPL - 20 2020-04-27 283.17 2020-05-22 318.89
nasdaq-2026_AAPL - 19 2026-02-17 263.88 2026-03-13 250.12
nasdaq-scraped_A - 300 2022-12-20 147.93 2024-03-01 139.06
netease-gbk_600519 600519 300 2019-12-17 1169.98 2021-03-15 1975.45
stooq-en_aapl_us_d - 300 1984-09-07 0.0991725 1985-11-12 0.0743179
stooq-pl_aapl_us_d - 300 1984-09-07 0.10135 1985-11-12 0.07595
tushare_600519 600519.SH 242 2023-01-03 1730.01 2023-12-29 1726.0
wide-close_20-stocks AAPL 300 2017-02-01 126.197807 2018-04-11 172.440002
yahoo-web_AMZN - 300 2017-01-09 796.919983 2018-03-19 1544.930054
yfinance-download_multi_AAPL-GOOGL-TSLA GOOGL 300 2023-01-03 88.5095443725586 2024-03-13 138.8324737548828
yfinance-download_single_AAPL AAPL 300 2010-01-04 6.431896686553955 2011-03-11 10.578770637512207
yfinance-history_AAPL - 300 2023-09-29 170.1511688232422 2024-12-06 242.83999633789062
"""
REFUSED = {
    "akshare_600519": "weekly bars",
    "binance-klines_ALGOUSDT-1m": "intraday bars",
    "mt5-bars_BTCUSD_H1": "intraday bars",
    "mt5-utf16_XAUUSDM15": "intraday bars",
    "yfinance-duplicate-columns_ADANIPOWER": "two series under one name",
    "yfinance-failed-download_SPY": "no usable price",
}


@pytest.mark.parametrize("line", DAILY.strip().splitlines(), ids=lambda line: line.split()[0])
def test_daily_exports_need_no_setting(real_data, line):
    name, symbol, rows, *ends = line.split()
    bars = read_prices([f"{name}.csv"], real_data / "vendor-files").bars
    bars = bars.filter(symbol=name if symbol == "-" else symbol)
    assert bars.height == int(rows)
    assert [str(bars[column][i]) for i in (0, -1) for column in ("date", "close")] == ends


@pytest.mark.parametrize(("name", "cause"), REFUSED.items())
def test_other_exports_are_refused(real_data, name, cause):
    with pytest.raises(UserError, match=cause):
        read_prices([f"{name}.csv"], real_data / "vendor-files")
