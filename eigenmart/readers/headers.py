"""What people call their columns. To support another vendor or language, add its names here.

Letter case, accents, spaces and punctuation do not count. Where a file has two names of one row,
the earlier name wins: `Close` over `Last`.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache

from eigenmart.errors import UserError
from eigenmart.readers.column_setting import PLAIN_COLUMNS, ColumnSetting

Names = Mapping[str, str]

SYMBOL = (
    "symbol, ticker, ticker symbol, stock symbol, ts code, stock code, code, tic, sym, ric, tckrsymb, "
    "symbols, tickers, instrument, asset, stock, pair, isin, permno, security id, symbole, simbolo, "
    "codigo, ativo, 股票代码, 证券代码, 成分券代码, 代码, 銘柄コード, 종목코드, тикер, "
    "stkcd, s info windcode, order book id, sc code, con code, lpermno, gvkey"
)
NAME = (
    "name, company, company name, security name, security, long name, short name, 名称, 股票名称, 证券简称, "
    "comnam, conm, sc name"
)
TICKER = r"[A-Z0-9^][A-Z0-9^=./&-]*"
CURRENCIES = "USDT|USD|EUR|GBP|GBX|CHF|JPY|CNY|HKD|CAD|AUD|INR|BRL|PLN|SEK|NOK|DKK|KRW"

PRICES: Names = {
    "symbol": SYMBOL,
    "name": NAME,
    # Unlike a ticker, these are never given to another company.
    "id": "permno, lpermno, gvkey",
    "series": "series, sctysrs",
    "date": "date, trade date, trading date, price date, datadate, traddt, dtyyyymmdd, dates, datum, data, "
    "fecha, tarih, 日期, 交易日期, 日付, 날짜, дата, observation date, datetime, timestamp, "
    "open time, time, day, dt, unix, date1, dlycaldt, trddt, trade dt, time open, window start, ts event",
    "time": "time, uhrzeit, hora, heure, 时间",
    "open": "open, open price, opening price, px open, opnpric, erster, eröffnung, eröffnungskurs, eröffn, "
    "ouverture, ouv, apertura, abertura, otwarcie, acilis, 开盘, 开盘价, 始値, 시가, откр, "
    "openprc, dlyopen, prcod, opnprc, s dq open",
    "high": "high, high price, px high, hghpric, hoch, plus haut, máximo, máxima, massimo, najwyższy, "
    "yüksek, 最高, 最高价, 高値, 고가, макс, askhi, dlyhigh, prchd, hiprc, s dq high",
    "low": "low, low price, px low, lwpric, tief, plus bas, mínimo, mínima, najniższy, düşük, "
    "最低, 最低价, 安値, 저가, мин, bidlo, dlylow, prcld, loprc, s dq low",
    "close": "close, close price, closing price, close/last, px last, clspric, schlusskurs, schluss, "
    "clôture, cierre, fechamento, chiusura, zamknięcie, kapanis, slot, 收盘, 收盘价, 終値, 종가, "
    "prc, dlyprc, dlyclose, prccd, clsprc, s dq close, trade close, price close, "
    "last, last price, zuletzt, dernier, último, ostatnio, şimdi, settle, price, kurs, cours, precio, "
    "preço, цена, nav, 单位净值, value",
    "adj_close": "adj close, adjusted close, close adj, close adjusted, adj close price, "
    "adjusted close price, adj price, adjusted price, adjusted, adjustment close, adjprcwd, s dq adjclose, "
    "close hfq, close qfq, 复权收盘价, 后复权收盘价, 前复权收盘价, 收盘价后复权, 收盘价前复权, adj nav, 复权单位净值, "
    "total return index, tot return index gross dvds, tot return index net dvds, tot return ind, return index",
    # MetaTrader's <VOL> is zero beside <TICKVOL>; German Volumen is turnover beside Stücke.
    "volume": "volume, tickvol, tick volume, vol, px volume, total volume, shares traded, tottrdqty, "
    "ttltradgvol, stuecke, stücke, volumen, wolumen, hacim, 成交量, 出来高, 거래량, объём, "
    "ttl trd qnty, total traded quantity, no of shrs, dlyvol, cshtrd, dnshrtrd, s dq volume",
    # The closes and volumes must bear these out, since some vendors mean a rate by them.
    "turnover": "dollar volume, traded value, value traded, total traded value, tottrdval, ttltrfval, quote volume, "
    "quote asset volume, volume usd, volume usdt, volume eur, "
    "turnover value, turnover, net turnover, dlyprcvol, dnvaltrd, s dq amount, amount, "
    "volumeto, turnover lacs, money, capitaux, 成交额, 成交金额, 売買代金, 거래대금",
    "dividend": "dividend, dividends, dividend amount, div cash, cash dividend, ex-dividend, dividende, divd",
    "split": "split, splits, stock split, stock splits, split ratio, split factor, split coefficient",
    "capital_gain": "capital gain, capital gains, capital gain distribution, capital gains distribution, cap gains",
    "return": "total return, daily total return, total ret, tot return, day to day tot return gross dvds, "
    "1 day total return, ret, dlyret, dretwd, return, returns, daily return, daily returns, return pct, "
    "pct chg, pct change, s dq pctchange, 涨跌幅, retx, dlyretx, dretnd",
    "factor": "adj factor, adjustment factor, back adjust factor, fore adjust factor, adjust factor, "
    "cumulative adjustment factor, cum adj factor, price adjustment factor, total return factor, trfd, "
    "s dq adjfactor, hfq factor, qfq factor, 复权因子, 后复权因子, 前复权因子, factor",
    "divisor": "cfacpr, dlycumfacpr, ajexdi",
    "previous_close": "previous close, prev close, pre close, prior close, previous closing price, prvsclsgpric, "
    "pre close price, s dq preclose, 前收盘, 前收盘价, 昨收, 昨收价, 昨收盘",
    # Never read, but a table that has one is no list of symbols.
    "other": "market cap, mktcap, open interest, shares outstanding, shrout, cshoc, cfacshr, cusip, permco, "
    "bid, ask, bid price, ask price, 换手率, 总市值",
}
# Apart from the others, since in a table with a column for each symbol these are only remarks.
LISTINGS: Names = {
    "currency": "currency, currency code, ccy, price currency, quote currency, trading currency, crncy, curcdd, "
    "währung, devise, moneda, moeda, valuta, 币种, 货币, 通貨",
    "exchange": "mic, exchange, exchange code, exchange name, primary exchange, listing exchange, exch, "
    "börse, börsenplatz, bourse, bolsa, 交易所",
}
# Adjustments go by too many names to list. These are safe to guess, since the closes must bear them out.
ADJUSTMENT_PATTERNS = {
    "factor": r"(adj|cum|split|price|corp).*(factor|fctr|coef)|factor.*adj|复权因子",
    "return": r"tot(al)?ret|^tri$|^tr(index|idx)$|全收益",
}
MEMBERS: Names = {
    "symbol": SYMBOL + ", members, constituents, components",
    "start": "start, start date, from, from date, date from, valid from, opt-in, in date, date added, added, "
    "entry, entry date, joined, since, begin, 纳入日期, mbrstartdt, start datetime, first day",
    "end": "end, end date, to, to date, date to, valid to, thru, opt-out, out date, date removed, removed, "
    "exit, exit date, left, until, 剔除日期, ending, mbrenddt, end datetime, through, last day",
}
# A list of dated changes of membership, or of the members on each of some days.
CHANGES: Names = {
    "symbol": MEMBERS["symbol"],
    "date": "effective date, effective, event date, change date, as of, as of date, 生效日期, " + PRICES["date"],
    "action": "action, change, event, change type, type, status, direction, description, 调整类型, 操作",
    "added": "added ticker, added symbol, ticker added, symbol added, added tickers, added, add, additions, "
    "addition, adds, in, 调入",
    "removed": "removed ticker, removed symbol, ticker removed, symbol removed, removed tickers, removed, remove, "
    "removals, deleted, deletions, deletion, drops, dropped, out, 调出",
}
SECTORS: Names = {
    "symbol": SYMBOL,
    "name": NAME + ", description",
    "sector": "sector, gics sector, sector name, sektor, secteur, setor, industry, icb industry, branche, "
    "行业, 所属行业",
    "industry": "gics sub-industry, sub-industry, icb subsector, subsector, gics industry, industry, industry name, "
    "gics industry group, industry group, branche, 细分行业, 行业, 所属行业",
    # `Company` is the name too. Two symbols with the same name are one company all the same.
    "company": "company id, issuer id, permco, company",
    "isin": "isin, isin code",
    "date": "effective date, as of, as of date, snapshot date, valid from, date, datum, 日期, 生效日期",
    "start": "start date, start, from date, from, date from, since, in date",
}
HOLDINGS: Names = {
    "symbol": SYMBOL,
    "date": "as of, as of date, holding date, position date, report date, date, datum, 日期",
    "weight": "weight, weights, weighting, portfolio weight, weight pct, weight percent, allocation, "
    "% of portfolio, % of account, percent of account, % of acct, % of net assets, percent of net assets, % of nav, "
    "percent of nav, pct of nav, % of net liq, % of fund, % of total, percent of portfolio, gewicht, 权重",
    "value": "value, market value, current value, position value, mkt val, mkt value, total value, "
    "market value local, local market value, local value, notional, exposure, wert, kurswert, marktwert, 市值",
    "shares": "shares, quantity, qty, shares held, number of shares, units, position, anzahl, stück, 数量",
    "side": "side, long/short, direction",
}
OVERRIDES: Names = {
    "symbol": SYMBOL,
    "date": PRICES["date"],
    "close": PRICES["close"],
    "split": PRICES["split"],
    "final_return": "final return, delisting return, dlret, delret",
    "note": "note, notes, comment, comments, reason",
}
RENAMES: Names = {
    "symbol": "old symbol, old ticker, old, from symbol, from ticker, previous symbol, previous ticker, former symbol, "
    "former ticker, old code, from, symbol, ticker",
    "new": "new symbol, new ticker, new, to symbol, to ticker, new code, renamed to, to",
    "date": CHANGES["date"],
    "action": "event type, type, action, event",
}
ATTRIBUTES: Names = {
    "symbol": SYMBOL,
    "known": "known, known on, date known, first known, date first known, available, available date, available on, "
    "date available, filed, filing date, filling date, date filed, accepted date, published, publish date, "
    "publication date, release date, announced, announcement date, announce date, f ann date, ann date, rdq, datekey, "
    "公告日期",
    "date": "as of, as of date, effective date, date, trade date, datum, data, fecha, 日期, datetime, timestamp, "
    "day, dt, report date",
    "period": "period end, period end date, period ending, fiscal date ending, fiscal period end, quarter end, "
    "report period, calendar date, datadate, end date, end, period, 报告期",
    "attribute": "attribute, field, variable, metric, item, factor, feature, indicator, tag",
    "value": "value, val",
    # Numbers that only name a company or a period.
    "label": "cik, cusip, permco, simfin id, id, index, year, fiscal year, quarter, fiscal quarter",
}
RATES: Names = {
    "date": "time period, " + PRICES["date"],
    "currency": "quote cur, currency, currency code, ccy, quote, quote currency, to currency, to, target, "
    "target currency, pair, currency pair, symbol, ticker, code, währung, devise, series, series id, series code",
    "base": "base cur, base, base currency, from currency, from, source currency, currency denom",
    "rate": "rate, fx rate, exchange rate, fx, obs value, mid, spot, " + PRICES["close"] + ", adj close",
    "power": "unit mult",
}


@cache
def squeeze(text: str) -> str:
    """Only the letters and digits, in lower case and without accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).upper().lower()))


@cache
def _ranks(names: str) -> dict[str, int]:
    return {squeeze(name): rank for rank, name in enumerate(names.split(","))}


@cache
def _spellings(header: str) -> tuple[str, str]:
    """The header as written, and without its decoration: `4. close`, `Close (USD)`, pandas' `Close.1`."""
    bare = re.sub(rf"^\d\w?\. |[(\[\uff08].*|\.\d$|[ _](in )?({CURRENCIES})$", "", header, flags=re.IGNORECASE)
    return squeeze(header), squeeze(re.sub(r"^(Volume) [A-Z]+$", r"\1", bare))


def _matches(header: str, names: Names) -> dict[str, int]:
    for spelling in _spellings(header):
        found = {role: _ranks(known)[spelling] for role, known in names.items() if spelling in _ranks(known)}
        if found:
            return found
    return {}


def role_of(header: str, names: Names) -> str | None:
    return next(iter(_matches(header, names)), None)


def candidates(header: Sequence[str], names: Names) -> dict[str, list[int]]:
    """The columns that could play each role, best first."""
    found: dict[str, list[int]] = {}
    ranked = [(rank, i, role) for i, cell in enumerate(header) for role, rank in _matches(cell, names).items()]
    for _, column, role in sorted(ranked):
        found.setdefault(role, []).append(column)
    return found


def choose(
    found: Mapping[str, list[int]], header: Sequence[str], source: str, setting: ColumnSetting = PLAIN_COLUMNS
) -> dict[str, int]:
    """The best column for each role. Two columns of one name are refused."""
    for role, (best, *others) in found.items():
        for other in others:
            if squeeze(re.sub(r"\.\d$", "", header[other])) == squeeze(header[best]):
                raise repeated_column(source, header[best], best, other, setting.advice(**{role: best + 1}))
    return {role: columns[0] for role, columns in found.items()}


def repeated_column(source: str, name: str, first: int, second: int, advice: str = "") -> UserError:
    """`advice` says how to set the position of the first column, where a setting can choose between the two."""
    # Without its own dates, a series would take the other's.
    is_date = role_of(name, PRICES) == "date"
    cure = "Save" if is_date else "Delete one of them, or save"
    condition = "If both hold the same dates" if is_date else "To read only the first"
    return UserError(
        f"{source} has two series under one name: columns {first + 1} and {second + 1} are both {name!r}. "
        f"{cure} each series in a file of its own." + f" {condition}, {advice}." * bool(advice)
    )


def is_known(header: str) -> bool:
    return bool(_spellings(header)[1] in _ranks(_ALL_NAMES))


_ALL_NAMES = ",".join(
    known for names in (PRICES, MEMBERS, CHANGES, SECTORS, HOLDINGS, RENAMES) for known in names.values()
)
