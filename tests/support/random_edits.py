"""Edits of a home's input files, each at a place that a seeded generator picks."""

from datetime import timedelta

import polars as pl

SYMBOL, DAY = pl.col("symbol"), pl.col("date")
PER_SHARE = pl.col("^open|high|low|close|dividend$")


def _read(home, name):
    path = home.path / name
    return pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path, try_parse_dates=True)


def _scaled(rows, where, columns, factor):
    return rows.with_columns(columns * pl.when(where).then(factor).otherwise(1))


def _append(home, name, line):
    home.write(name, f"{(home.path / name).read_text()}{line}\n")


def _of_prices(edit):
    def apply(home, symbol, day):
        home.write("prices.parquet", edit(_read(home, "prices.parquet"), SYMBOL == symbol, day))

    return apply


def _restated(bars, is_symbol, day):
    return _scaled(_scaled(bars, is_symbol, PER_SHARE, 1 / 4), is_symbol, pl.col("volume"), 4)


def _with_event(name, value):
    def edit(bars, is_symbol, day):
        stored = pl.col(name) if name in bars.columns else None
        return bars.with_columns(pl.when(is_symbol, DAY == day).then(value).otherwise(stored).alias(name))

    return edit


def _listed_split(bars, is_symbol, day):
    return _with_event("split", 4.0)(_restated(bars, is_symbol, day), is_symbol, day)


def _new_symbol(bars, is_symbol, day):
    moves = 1 + (pl.int_range(pl.len()) * 7919 % 13) / 400
    return pl.concat([bars, bars.filter(is_symbol, DAY >= day).with_columns(PER_SHARE * moves, symbol=pl.lit("NEW"))])


def _other_currency(bars, is_symbol, day):
    return bars.with_columns(currency=pl.when(is_symbol).then(pl.lit("EUR")).otherwise("currency"))


def _other_attribute(home, symbol, day):
    rows, is_near = _read(home, "attributes.csv"), pl.col("known").is_between(day - timedelta(70), day)
    home.write("attributes.csv", _scaled(rows, (SYMBOL == symbol) & is_near, pl.col(pl.Float64), 3))


def _other_sector(home, symbol, day):
    rows = _read(home, "sectors.csv")
    other = pl.col("sector").filter(pl.col("sector") != pl.col("sector").filter(SYMBOL == symbol).first()).min()
    home.write("sectors.csv", rows.with_columns(sector=pl.when(SYMBOL == symbol).then(other).otherwise("sector")))


def _other_holdings(home, symbol, day):
    rows = _read(home, "holdings.csv")
    last = rows.filter(DAY == DAY.max())
    if day > rows["date"].max():
        rows = pl.concat([rows, last.with_columns(date=day)])
    halved = _scaled(rows, pl.int_range(pl.len()) == len(rows) - 2, pl.nth(2), 0.5)
    home.write("holdings.csv", halved)


def _other_members(home, symbol, day):
    rows = _read(home, "members.csv")
    ends = pl.when(SYMBOL == symbol, pl.col("start") < day).then(day).otherwise("end")
    home.write("members.csv", rows.with_columns(end=ends))


def _other_rates(home, symbol, day):
    is_near = pl.col("Date").is_between(day, day + timedelta(3))
    home.write("rates.csv", _scaled(_read(home, "rates.csv"), is_near, pl.col("USD"), 1.02))


def _other_cash_rate(home, symbol, day):
    home.write("cash.csv", _scaled(_read(home, "cash.csv"), DAY >= day, pl.col("DTB3"), 1.5))


def _other_renaming(home, symbol, day):
    _append(home, "renames.csv", f"{day},WAS{symbol},{symbol}")


def _other_signal(home, symbol, day):
    home.write("signals.py", (home.path / "signals.py").read_text().replace("span=10", f"span={day.day % 7 + 2}"))


def _override(**cells):
    def apply(home, symbol, day):
        row = pl.DataFrame({"symbol": symbol, "date": day, **cells})
        home.write("overrides.csv", pl.concat([_read(home, "overrides.csv"), row], how="diagonal_relaxed"))

    return apply


# By name, a file that a home must have for the edit, and its function of the home, a symbol and a day.
EDITS = {
    "cents for dollars": ("prices.parquet", _of_prices(lambda bars, own, day: _scaled(bars, own, PER_SHARE, 100))),
    "restated closes": ("prices.parquet", _of_prices(_restated)),
    "restated for a listed split": ("prices.parquet", _of_prices(_listed_split)),
    "a close": ("prices.parquet", _of_prices(lambda bars, own, day: _scaled(bars, own & (DAY == day), PER_SHARE, 1.1))),
    "a crash": ("prices.parquet", _of_prices(lambda bars, own, day: _scaled(bars, own & (DAY >= day), PER_SHARE, 0.5))),
    "volumes": (
        "prices.parquet",
        _of_prices(lambda bars, own, day: _scaled(bars, own & (DAY > day), pl.col("volume"), 9)),
    ),
    "a dividend": ("prices.parquet", _of_prices(_with_event("dividend", pl.col("close") / 50))),
    "lost bars": (
        "prices.parquet",
        _of_prices(lambda bars, own, day: bars.remove(own, DAY.is_between(day, day + timedelta(9)))),
    ),
    "a lost day": ("prices.parquet", _of_prices(lambda bars, own, day: bars.remove(DAY == day))),
    "a lost symbol": ("prices.parquet", _of_prices(lambda bars, own, day: bars.remove(own))),
    "a new symbol": ("prices.parquet", _of_prices(_new_symbol)),
    "a split that is only listed": ("prices.parquet", _of_prices(_with_event("split", 1.5))),
    "a high": ("members.csv", _of_prices(_with_event("high", pl.col("close") * 1.3))),
    "a currency": ("rates.csv", _of_prices(_other_currency)),
    "a final return": ("overrides.csv", _override(final_return="-30%")),
    "a cash rate": ("cash.csv", _other_cash_rate),
    "an attribute": ("attributes.csv", _other_attribute),
    "a sector": ("sectors.csv", _other_sector),
    "a position": ("holdings.csv", _other_holdings),
    "a member": ("members.csv", _other_members),
    "rates": ("rates.csv", _other_rates),
    "a renaming": ("renames.csv", _other_renaming),
    "a signal": ("signals.py", _other_signal),
    "an excluded bar": ("overrides.csv", _override(close="exclude")),
    "a split": ("overrides.csv", _override(split=2)),
}


def edit_at_random(home, name, random):
    """Half of the edits are of a symbol that the book holds, since most tables can then show them."""
    bars = _read(home, "prices.parquet")
    symbols = sorted(set(bars["symbol"]) - {"INDEX"})
    held = sorted(set(symbols) & set(_read(home, "holdings.csv")["symbol"]))
    symbol = str(random.choice(held if random.random() < 0.5 else symbols))
    days = bars.filter(symbol=symbol)["date"]
    day = days[int(random.integers(len(days) // 2, len(days) - 1))]
    EDITS[name][1](home, symbol, day)
    return f"{name} of {symbol} on {day}"
