"""A stand-in for Yahoo under the real yfinance, in this process, with every way to the network shut.

    with fake_yahoo() as yahoo:
        yahoo.list(random_walks(["A", "B", "C"], 100))
        yahoo.evening_of(date(2020, 5, 1))
        home.run()

It is given prices as traded, and serves them as Yahoo would at `now`: adjusted for the events up to then.
"""

import json
import sys
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from unittest.mock import patch
from urllib.parse import parse_qs, unquote, urlsplit
from zoneinfo import ZoneInfo

import curl_cffi
import numpy as np
import requests
from yfinance.data import SingletonMeta, YfData

from eigenmart.tasks.ingest import yahoo_client

OPENING, CLOSING = time(9, 30), time(16)
_guards = []


def _refuse_network(event, arguments):
    """Prefect's own server is on loopback, so that stays open."""
    if not _guards or event not in ("socket.connect", "socket.getaddrinfo"):
        return
    address = arguments[1] if event == "socket.connect" else arguments
    if isinstance(address, tuple) and address[0] not in ("127.0.0.1", "::1", "localhost", b"127.0.0.1", None):
        _guards[-1].append(address[0])
        raise RuntimeError(f"A test tried to reach {address[0]}")


sys.addaudithook(_refuse_network)


@dataclass
class Listing:
    closes: dict  # by date, as traded; None for a null bar
    volumes: dict = field(default_factory=dict)
    dividends: dict = field(default_factory=dict)
    splits: dict = field(default_factory=dict)
    zone: str = "America/New_York"
    currency: str = "USD"
    kind: str = "EQUITY"
    has_adj_close: bool = True
    unadjusted: tuple = ()  # days whose dividend is listed, but missing from the adjusted closes
    served_from: date = date.min  # for a reply that is cut short

    def split(self, day, ratio):
        self.splits[day] = ratio
        for later in [each for each in self.closes if each >= day]:
            self.closes[later] /= ratio


class FakeYahoo(requests.adapters.BaseAdapter):
    def __init__(self):
        super().__init__()
        self.listings = {}
        self.recorded = {}  # symbol: (status, body), served whatever is asked
        self.now = datetime(2024, 1, 1, tzinfo=UTC)
        self.jitter = 0  # relative noise on every price, new in each reply
        self.outage = None  # the fault of every chart request
        self.n_allowed = None  # requests for history before a rate limit sets in
        self.requests = []  # (symbol, first day) of each request for history
        self.sleeps = []
        self._faults = defaultdict(list)
        self._random = np.random.default_rng(0)

    def list(self, bars, **details):
        """Take long-form symbol, date and close."""
        for (symbol,), rows in bars.partition_by("symbol", as_dict=True).items():
            self.listings[symbol] = Listing(dict(rows.select("date", "close").iter_rows()), **details)

    def evening_of(self, day):
        self.now = datetime.combine(day, time(20), ZoneInfo("America/New_York"))

    def fail(self, symbol, fault, times=1000):
        """`fault` is an HTTP status, "html", "empty" or "connection". yfinance repeats a bad status once."""
        self._faults[symbol] = [fault] * times

    def recover(self):
        self._faults.clear()
        self.outage = None

    def send(self, request, **_):
        url = urlsplit(request.url)
        if "/v8/finance/chart/" in url.path:
            status, body = self._chart(unquote(url.path.rsplit("/", 1)[1]), parse_qs(url.query))
        elif url.path.endswith("getcrumb"):
            status, body = 200, "abc"
        elif url.path.endswith("/quote"):
            status, body = 200, '{"quoteResponse":{"result":[]}}'
        else:
            status, body = (404, "") if url.hostname == "fc.yahoo.com" else (200, "<html></html>")
        response = requests.Response()
        response.status_code, response.url, response._content = status, request.url, body.encode()
        response.request = request
        return response

    def close(self):
        pass

    def _chart(self, symbol, query):
        listing = self.listings.get(symbol)
        first = date.max
        if "period1" in query:
            zone = ZoneInfo(listing.zone) if listing else UTC
            first = datetime.fromtimestamp(int(query["period1"][0]), zone).date()
            self.requests.append((symbol, first))
        fault = self.outage or (self._faults[symbol].pop() if self._faults[symbol] else None)
        if self.n_allowed is not None and len(self.requests) > self.n_allowed:
            fault = 429
        if fault == "connection":
            raise requests.ConnectionError("Connection reset")
        if fault == "html":
            return 502, "<html>Bad gateway</html>"
        if fault == 429:
            return 429, "Too Many Requests"
        if isinstance(fault, int):
            return fault, _error("Internal Server Error", "Internal error")
        if symbol in self.recorded:
            return self.recorded[symbol]
        if listing is None:
            return 404, _error("Not Found", "No data found, symbol may be delisted")
        result = self._result(listing, date.max if fault == "empty" else max(first, listing.served_from))
        return 200, json.dumps({"chart": {"error": None, "result": [result]}})

    def _result(self, listing, first):
        zone = ZoneInfo(listing.zone)

        def stamp(day, clock=OPENING):
            return int(datetime.combine(day, clock, zone).timestamp())

        today = self.now.astimezone(zone).date()
        session = {"start": stamp(today), "end": stamp(today, CLOSING), "gmtoffset": 0, "timezone": ""}
        meta = {
            "currency": listing.currency,
            "instrumentType": listing.kind,
            "exchangeTimezoneName": listing.zone,
            "dataGranularity": "1d",
            "currentTradingPeriod": {"regular": session},
        }
        days = [day for day in sorted(listing.closes) if stamp(day) <= self.now.timestamp()]
        rows, events = [], {"dividends": {}, "splits": {}}
        shares, adjustment, dividend = 1, 1, 0
        for day in reversed([day for day in days if day >= first]):
            close = listing.closes[day] and listing.closes[day] / shares
            if close and dividend:
                adjustment, dividend = adjustment * (1 - dividend / close), 0
            if close and stamp(day, CLOSING) > self.now.timestamp():
                close *= 1.03  # still trading
            volume = listing.volumes.get(day, 1000 + day.toordinal() % 97) * shares
            rows.append((stamp(day), close, close and close * adjustment, round(volume)))
            if day in listing.dividends:
                amount = listing.dividends[day] / shares
                events["dividends"][stamp(day)] = {"date": stamp(day), "amount": amount}
                dividend = 0 if day in listing.unadjusted else amount
            if day in listing.splits:
                shares *= listing.splits[day]
                ratio = {"numerator": listing.splits[day], "denominator": 1}
                events["splits"][stamp(day)] = {"date": stamp(day), **ratio}
        if not rows:
            return {"meta": meta, "indicators": {"quote": [{}]}}
        stamps, closes, adjusted, volumes = zip(*reversed(rows), strict=True)
        multiples = {"open": 1.001, "high": 1.01, "low": 0.99, "close": 1}
        quote = {name: self._quoted(closes, multiple) for name, multiple in multiples.items()}
        if listing.kind == "CURRENCY":
            # Both the open and the close are the rate at which the day began. Only the metadata has the latest one.
            meta["regularMarketPrice"] = closes[-1]
            before = [listing.closes[day] for day in days if day < first][-1:] or closes[:1]
            closes = adjusted = (*before, *closes[:-1])
            quote = {name: self._quoted(closes, 1) for name in multiples}
        indicators = {"quote": [{**quote, "volume": volumes}]}
        if listing.has_adj_close:
            indicators["adjclose"] = [{"adjclose": self._quoted(adjusted, 1)}]
        events = {name: found for name, found in events.items() if found}
        return {"meta": meta, "timestamp": stamps, "indicators": indicators, "events": events}

    def _quoted(self, prices, multiple):
        noise = 1 + self._random.uniform(-self.jitter, self.jitter, len(prices))
        return [p and float(np.float32(p * multiple * n)) for p, n in zip(prices, noise, strict=True)]


def _error(code, description):
    return json.dumps({"chart": {"result": None, "error": {"code": code, "description": description}}})


@contextmanager
def no_network():
    """Shuts Python's sockets, but for loopback, and libcurl, which has sockets of its own."""
    escapes = []

    def refuse_curl(*_):
        escapes.append("libcurl")
        raise RuntimeError("A test tried to use libcurl")

    _guards.append(escapes)
    try:
        with patch.object(curl_cffi.Curl, "perform", refuse_curl):
            yield
    finally:
        _guards.pop()
    # Ingest would record the guard's error as a failed download, and go on.
    assert not escapes, f"The test tried to reach {escapes}"


@contextmanager
def fake_yahoo():
    """Also stops the clock at the stand-in's `now`, and records pauses in place of sleeping."""
    yahoo = FakeYahoo()
    session = requests.Session()
    session.trust_env = False
    session.adapters.clear()
    session.mount("", yahoo)
    with (
        no_network(),
        patch.object(yahoo_client, "now", lambda: yahoo.now),
        patch.object(yahoo_client, "sleep", yahoo.sleeps.append),
        patch.dict(SingletonMeta._instances, clear=True),
    ):
        YfData(session=session)  # every later Ticker shares it
        yield yahoo
