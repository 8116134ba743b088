"""One true account, written in random layouts, and the damage that befalls such files."""

import csv
import io
import random
from dataclasses import dataclass, field, replace

import polars as pl
from homes import random_walks

CLOSES = {"ALDR": 27.36, "BRCH": 37.92, "CEDR": 141.96, "DGWD": 8.54, "ELMW": 63.1, "FIRX": 412.05}
RATES = {"USD": 1.0, "SEK": 10.5, "GBP": 0.79, "JPY": 150.0}  # for one dollar
HEADERS = {
    "symbol": ["Symbol", "Ticker", "Instrument"],
    "name": ["Description", "Name", "Security Name"],
    "shares": ["Quantity", "Qty", "Shares"],
    "price": ["Last Price", "Mark", "Price"],
    "value": ["Market Value", "Value", "Current Value"],
    "weight": ["% of Account", "Weight", "% of NAV"],
    "type": ["Type", "Asset Class", "Product Type"],
    "side": ["Side", "Long/Short"],
    "cost": ["Cost Basis"],
    "date": ["As Of", "Date"],
    "currency": ["Currency"],
}


def market():
    walks = random_walks(list(CLOSES), 60)
    close = pl.col("close") / pl.col("close").last().over("symbol") * pl.col("symbol").replace_strict(CLOSES)
    bars = walks.with_columns(close=close.round(2))
    rates = bars.select(
        pl.col("date").unique().sort(), **{f"USD{code}": rate for code, rate in RATES.items() if rate != 1}
    )
    return bars, rates


@dataclass(frozen=True)
class Account:
    shares: dict
    cash: float

    @property
    def net_value(self):
        return self.cash + sum(count * CLOSES[symbol] for symbol, count in self.shares.items())

    @property
    def weights(self):
        return {symbol: count * CLOSES[symbol] / self.net_value for symbol, count in self.shares.items()}


def random_account(draw):
    """Long, short or on margin. No position is so small that losing it would pass for rounding."""
    while True:
        symbols = draw.sample(list(CLOSES), draw.randint(3, 6))
        sizes = {symbol: draw.uniform(20_000, 60_000) * draw.choice([1, 1, 1, 1, -1]) for symbol in symbols}
        shares = {symbol: round(size / CLOSES[symbol]) for symbol, size in sizes.items()}
        account = Account(shares, round(draw.choice([-1, 1, 1, 2]) * draw.uniform(20_000, 40_000), 2))
        if account.net_value > 60_000:
            return account


@dataclass(frozen=True)
class Export:
    columns: list
    rows: list  # of dictionaries by role. The cash comes last
    total: float | None  # a row below the lines
    net_value: float | None  # a title above them
    headers: dict
    separator: str
    extra_rows: list = field(default_factory=list)

    @property
    def states_a_sum(self):
        return self.total is not None or self.net_value is not None

    def text(self):
        def cell(role, value):
            if isinstance(value, float):
                value = f"{value:.2%}" if role == "weight" else f"{value:,.2f}"
                return value.translate(str.maketrans(",.", ".,")) if self.separator == ";" else value
            return "" if value is None else str(value)

        written = io.StringIO()
        writer = csv.writer(written, delimiter=self.separator, lineterminator="\n")
        if self.net_value is not None:
            writer.writerows([["Net Liquidation Value", cell("value", self.net_value)], []])
        writer.writerow(self.headers[role] for role in self.columns)
        totals = [{"symbol": "Total", "value": self.total}] * (self.total is not None)
        for row in (*self.extra_rows, *self.rows, *totals):
            writer.writerow(cell(role, row.get(role)) for role in self.columns)
        return written.getvalue()


def random_export(account, today, draw):
    """Every layout says enough for the account to be known."""
    amounts = draw.choice(
        [["shares"], ["value"], ["shares", "value"], ["shares", "value"], ["shares", "value", "weight"]]
    )
    extras = [role for role in ("name", "type", "side", "cost", "date", "currency") if draw.random() < 0.3]
    extras += ["price"] * ("shares" in amounts and draw.random() < 0.5)
    columns = ["symbol", *amounts, *extras]
    draw.shuffle(columns)
    stock, sign = (
        draw.choice(["Stock", "Cash Equity", "STK", "Common Stock", "Equities"]),
        abs if "side" in extras else None,
    )
    rows = []
    for symbol, count in account.shares.items():
        first_lot = count // 3 if "weight" not in amounts and draw.random() < 0.2 else 0
        for lot in filter(None, (first_lot, count - first_lot)):
            shown = sign(lot) if sign else lot
            value = shown * CLOSES[symbol]
            row = {"symbol": symbol, "name": f"{symbol.title()} Inc", "shares": shown, "price": CLOSES[symbol]}
            row |= {"value": value, "weight": value / account.net_value, "cost": 0.7 * value, "type": stock}
            rows.append(row | {"side": "Long" if lot > 0 else "Short", "date": today, "currency": "USD"})
    cash = {"symbol": draw.choice(["Cash", "Cash Balance", "USD"]), "type": "Cash", "date": today, "currency": "USD"}
    cash |= {"value": account.cash, "weight": account.cash / account.net_value}
    rows.append(cash | ({} if "value" in amounts else {"shares": account.cash}))
    watched = [{"symbol": "ZZZZ", "price": 10.0, "date": today}] * ("price" in extras and draw.random() < 0.3)
    return Export(
        columns,
        rows,
        total=account.net_value if "value" in amounts and draw.random() < 0.5 else None,
        net_value=account.net_value if draw.random() < 0.3 else None,
        headers={role: draw.choice(names) for role, names in HEADERS.items()},
        separator=draw.choice(",,;\t"),
        extra_rows=watched,
    )


def _with_line(export, number, **cells):
    return replace(export, rows=[row | cells if i == number else row for i, row in enumerate(export.rows)])


def damages(export, today, draw):
    """By name, those that leave a trace in the file. Without a stated sum, a lost line is just another account."""
    number = draw.randrange(len(export.rows) - 1)
    row, has = export.rows[number], set(export.columns).issuperset
    found = {"pasted twice": replace(export, rows=export.rows * 2)}
    if export.states_a_sum or has({"weight"}):
        found["a line is lost"] = replace(export, rows=export.rows[:number] + export.rows[number + 1 :])
    if export.states_a_sum:
        found["a line is doubled"] = replace(export, rows=[row, *export.rows])
        flipped = {name: -row[name] for name in ("shares", "value", "weight")}
        found["a sign is lost"] = _with_line(
            export, number, **({"side": "Long" if row["side"] == "Short" else "Short"} if has({"side"}) else flipped)
        )
    if has({"shares", "value"}):
        found["a digit is added"] = _with_line(export, number, value=10 * row["value"])
        found["the shares are another line's"] = _with_line(export, number, shares=3 * row["shares"])
        rate = RATES[draw.choice(["SEK", "GBP", "JPY"])] if draw.random() < 0.7 else 0.001
        converted = [own | {"value": own["value"] * rate} for own in export.rows]
        sums = {name: getattr(export, name) and getattr(export, name) * rate for name in ("total", "net_value")}
        found["in another unit"] = replace(export, rows=converted, **sums)
        swapped = export.headers | {"shares": export.headers["value"], "value": export.headers["shares"]}
        found["two headers are swapped"] = replace(export, headers=swapped)
    if has({"type"}) and not has({"side"}):
        coded = [own | {"type": "S"} for own in export.rows[:-1]]
        found["a stock's type is S"] = replace(export, rows=[*coded, export.rows[-1] | {"type": "C"}])
    if has({"type"}) and not has({"weight"}):
        trades = [own | {"type": "Buy"} for own in export.rows[:-1]]
        found["it lists trades"] = replace(export, rows=[*trades, row | {"type": "Sell"}], total=None, net_value=None)
    if has({"date", "value"}) and sum(own["symbol"] == row["symbol"] for own in export.rows) == 1:
        found["a price is of an earlier day"] = _with_line(export, number, date=today.replace(day=today.day - 1))
    return found


def cases(seed, n_cases, today):
    """Each is its account, the name of its damage or None, and its text."""
    draw = random.Random(seed)
    for _ in range(n_cases):
        account = random_account(draw)
        export, damage = random_export(account, today, draw), None
        if draw.random() < 0.6:
            damage, export = draw.choice(sorted(damages(export, today, draw).items()))
        yield account, damage, export.text()
