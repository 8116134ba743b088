"""The world's exchanges. Those in one time zone share their holidays and their close, so the zone names a market."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

NEW_YORK = "America/New_York"

# Zone, close, currency | suffixes as in 7203.T | Bloomberg's codes | MICs and names. A currency's main market is first.
# TSE, ASE, BSE and the suffix V are left out: each has two meanings.
_TABLE = """
America/New_York 16:00 USD | US N O OQ | US UN UW UQ UP | XNYS XNAS XASE ARCX BATS NYSE NASDAQ AMEX NYSEARCA NYSEAMERICAN NYQ NMS NGM PCX
America/Toronto 16:00 CAD | TO | CN CT | XTSE XTSX TSX TSXV TOR
America/Mexico_City 15:00 MXN | MX | MM | XMEX BMV
America/Sao_Paulo 17:00 BRL | SA | BZ | BVMF B3 BOVESPA
Europe/London 16:30 GBp | L LSE UK | LN | XLON LSE LON
Europe/Berlin 17:30 EUR | DE F XETRA | GR GY | XETR XFRA XETRA FRANKFURT FWB GER ETR
Europe/Paris 17:30 EUR | PA | FP | XPAR EPA PAR EURONEXT EURONEXTPARIS
Europe/Amsterdam 17:30 EUR | AS | NA | XAMS AMS EURONEXTAMSTERDAM
Europe/Brussels 17:30 EUR | BR | BB | XBRU EBR
Europe/Lisbon 16:30 EUR | LS | PL | XLIS
Europe/Dublin 16:30 EUR | IR | ID | XDUB XMSM
Europe/Rome 17:30 EUR | MI | IM | XMIL MTAA MIL MILAN BIT
Europe/Madrid 17:30 EUR | MC | SM SQ | XMAD BME
Europe/Vienna 17:30 EUR | VI | AV | XWBO
Europe/Helsinki 18:30 EUR | HE | FH | XHEL
Europe/Athens 17:20 EUR | AT | GA | XATH
Europe/Zurich 17:30 CHF | SW | SW SE | XSWX XVTX SIX SWX
Europe/Stockholm 17:30 SEK | ST | SS | XSTO
Europe/Copenhagen 17:00 DKK | CO | DC | XCSE CPH
Europe/Oslo 16:20 NOK | OL | NO | XOSL
Europe/Warsaw 17:00 PLN | WA | PW | XWAR GPW
Europe/Istanbul 18:00 TRY | IS | TI | XIST BIST
Africa/Johannesburg 17:00 ZAc | JO | SJ | XJSE JSE
Asia/Jerusalem 17:25 ILA | TA | IT | XTAE TASE
Asia/Riyadh 15:00 SAR | SR | AB | XSAU TADAWUL
Asia/Kolkata 15:30 INR | NS BO | IN IS IB | XNSE XBOM NSE
Asia/Bangkok 16:30 THB | BK | TB | XBKK
Asia/Jakarta 16:00 IDR | JK | IJ | XIDX IDX
Asia/Kuala_Lumpur 17:00 MYR | KL | MK | XKLS
Asia/Singapore 17:00 SGD | SI | SP | XSES SGX
Asia/Hong_Kong 16:00 HKD | HK | HK | XHKG HKEX HKG SEHK
Asia/Shanghai 15:00 CNY | SS SZ SH BJ XSHG XSHE | CH CG CS | XSHG XSHE SSE SZSE SHENZHEN
Asia/Taipei 13:30 TWD | TW TWO | TT | XTAI TWSE
Asia/Seoul 15:30 KRW | KS KQ | KS KP | XKRX KRX KOSPI KOSDAQ
Asia/Tokyo 15:30 JPY | T JP | JP JT | XTKS XJPX JPX TYO
Australia/Sydney 16:00 AUD | AX AU | AU AT | XASX ASX
Pacific/Auckland 16:45 NZD | NZ | NZ | XNZE NZX
"""  # noqa: E501
_SAME_MARKET = {"America/Chicago": NEW_YORK, "Asia/Calcutta": "Asia/Kolkata"}
# exchange_calendars has Athens under another code, and of India's two exchanges, which share their holidays, only one.
_CALENDAR_NAMES = {"XATH": "ASEX", "XNSE": "XBOM"}
# One winter's day stands for all, so that no result depends on the date of the run.
_ANY_DAY = date(2024, 1, 15)


class Listing(NamedTuple):
    """What is known of where a symbol trades."""

    currency: str | None = None  # the unit of its prices, such as GBp
    time_zone: str | None = None

    def filled_from(self, other: "Listing") -> "Listing":
        return Listing(self.currency or other.currency, self.time_zone or other.time_zone)


@dataclass(frozen=True)
class _Market:
    time_zone: str
    close: time
    currency: str
    suffixes: list[str]
    bloomberg_codes: list[str]
    names: list[str]


def _parse(line: str) -> _Market:
    (zone, close, currency), suffixes, codes, names = (part.split() for part in line.split("|"))
    return _Market(zone, time.fromisoformat(close), currency, suffixes, codes, names)


def city(time_zone: str) -> str:
    return time_zone.rpartition("/")[2].replace("_", " ")


def _squeezed(name: str) -> str:
    return re.sub(r"\W|STOCKEXCHANGE", "", name.upper().replace(" ", ""))


_MARKETS = {market.time_zone: market for market in map(_parse, _TABLE.strip().splitlines())}
_BY_SUFFIX = {suffix: zone for zone, market in _MARKETS.items() for suffix in market.suffixes}
_BY_BLOOMBERG = {code: zone for zone, market in _MARKETS.items() for code in market.bloomberg_codes}
_BY_NAME = {name: zone for zone, market in _MARKETS.items() for name in (*market.names, _squeezed(city(zone)))}
_BY_CURRENCY = {market.currency.upper()[:2]: zone for zone, market in reversed(_MARKETS.items())}


def zone_of_exchange(name: str) -> str | None:
    """From a MIC, a usual name, a city or a time zone."""
    name = _SAME_MARKET.get(name, name)
    if name in _MARKETS or ("/" in name and name in available_timezones()):
        return name
    return NEW_YORK if _squeezed(name).startswith(("NASDAQ", "NYSE")) else _BY_NAME.get(_squeezed(name))


def code_of_exchange(time_zone: str) -> str:
    """The MIC of the zone's main exchange."""
    return _MARKETS[time_zone].names[0]


def calendar_name(time_zone: str | None) -> str | None:
    """Returns the name that exchange_calendars has for the zone's main exchange, or None for an unknown market."""
    if time_zone not in _MARKETS:
        return None
    code = code_of_exchange(time_zone)
    return _CALENDAR_NAMES.get(code, code)


def zone_of_symbol(symbol: str) -> str | None:
    return split_symbol(symbol)[1]


def split_symbol(symbol: str) -> tuple[str, str | None]:
    """The bare ticker and its market, from 7203.T, 7203 JP Equity, TYO:7203 or 7203:xtks."""
    forms = (
        (r"(?P<root>.+)\.(?P<mark>\w+)", _BY_SUFFIX),
        (r"(?P<root>\S+)[ :](?P<mark>\w\w)(?: EQUITY| INDEX)?", _BY_BLOOMBERG),
        (r"(?P<mark>\w+):(?P<root>.+)", _BY_NAME),
        (r"(?P<root>.+):(?P<mark>X\w{3})", _BY_NAME),
    )
    for pattern, zones in forms:
        if (found := re.fullmatch(pattern, symbol.upper())) and found["mark"] in zones:
            return found["root"], zones[found["mark"]]
    return symbol, None


def with_suffix(ticker: str, time_zone: str) -> str:
    """As Yahoo writes a market's tickers."""
    if time_zone == NEW_YORK or time_zone not in _MARKETS:
        return ticker
    suffix = "SZ" if time_zone == "Asia/Shanghai" and ticker.startswith(("0", "3")) else _MARKETS[time_zone].suffixes[0]
    return f"{ticker.zfill(4) if suffix == 'HK' else ticker}.{suffix}"


def completed(listing: Listing) -> Listing:
    """A market has its usual currency, and a currency its main market."""
    market = _MARKETS.get(listing.time_zone or "")
    # GBP and GBp share their first letters, as ZAR and ZAc do.
    zone = _BY_CURRENCY.get((listing.currency or "")[:2])
    return listing.filled_from(Listing(market.currency if market else None, zone))


def closing_hour(time_zone: str | None) -> float:
    """In hours from the day's start in UTC."""
    if time_zone is None:
        return 0
    close = _MARKETS[time_zone].close if time_zone in _MARKETS else time(16)
    moment = datetime.combine(_ANY_DAY, close, ZoneInfo(time_zone))
    return (moment - datetime.combine(_ANY_DAY, time(), UTC)) / timedelta(hours=1)


def longest_closure(time_zone: str | None) -> int:
    """The most calendar days from a session to a holiday. Asia closes for over a week, at the lunar new year or Eid."""
    return 13 if (time_zone or "").startswith(("Asia/", "Europe/Istanbul")) else 6
