"""No night's positions are lost, whatever befalls the runs."""

import random
import shutil
from datetime import date

import polars as pl
import pytest
from homes import random_walks

from eigenmart.errors import UserError
from eigenmart.warehouse.prune import prune
from eigenmart.warehouse.releases import current_release

pytestmark = pytest.mark.slow

SYMBOLS = ["ALDR", "BRCH", "CEDR"]
BARS = random_walks(SYMBOLS, 60)
DAYS = BARS["date"].unique().sort().to_list()
SETTINGS = """
    features = {windows = [5], horizons = []}
    coherence.windows = [20]
    portfolios.strategies = []
    risk.crises = false

    [universes.us]
    prices = "prices.parquet"
    sectors = "sectors.csv"

    [universes.us.holdings.fund]
    file = "fund.csv"
"""
SECTORS = "symbol,sector\nALDR,Mills\n"
TYPOS = [
    ("[universes.us]", "[universes.us"),
    ("sectors =", "sektors ="),
    ("file =", "fiel ="),
    ('"fund.csv"', '"fnud.csv"'),
    ("holdings.fund", "holdings.fnud"),
    ("universes.us", "universes.su"),
]


def counts(number):
    """Each night's book is like no other."""
    return {"ALDR": 100 + number, SYMBOLS[1 + number % 2]: 500 - number}


def export(number, headers="symbol,shares"):
    return f"{headers}\n" + "".join(f"{symbol},{count}\n" for symbol, count in counts(number).items()) + "Cash,1000\n"


def record(home):
    rows = home.sql("""
        select applies_from, symbol, shares from book_snapshots join book_positions using (universe, portfolio, date)
        where universe = 'us' and portfolio = 'fund' and kind = 'security'
    """)
    return {day: dict(own.select("symbol", "shares").rows()) for (day,), own in rows.group_by("applies_from")}


def damage_newest_release(home):
    release = current_release(home.path)
    release.chmod(0o644)
    with release.open("r+b") as file:
        file.seek(20_000)
        file.write(b"damage" * 1000)


def test_forty_nights_with_outages_failures_and_prunes(home):
    draw, nights = random.Random(26), DAYS[-40:]
    slips = [*TYPOS, *["a failed run"] * 4, *["unknown headers"] * 2, *["prune"] * 3, *["a damaged release"] * 2]
    slips = [None, None, *draw.sample(slips + [None] * (37 - len(slips)), 37), None]
    outages = [range(start, start + length) for start, length in ((5, 6), (18, 2), (27, 5))]
    for number, (night, slip) in enumerate(zip(nights, slips, strict=True)):
        last_close = next((nights[outage.start - 1] for outage in outages if number in outage), night)
        home.write("prices.parquet", BARS.filter(pl.col("date") <= last_close))
        home.write("fund.csv", export(number, "Kod,Stk" if slip == "unknown headers" else "symbol,shares"))
        home.write("sectors.csv", "" if slip == "a failed run" else SECTORS)
        home.settings(SETTINGS.replace(*slip) if slip in TYPOS else SETTINGS)
        try:
            home.night(night)
        except UserError:
            assert slip == "a failed run" or slip in TYPOS
        if slip == "prune":
            prune(home.path, 1, [])
        elif slip == "a damaged release":
            damage_newest_release(home)

    expected = {night: counts(number) for number, night in enumerate(nights)}
    unread = {night for night, slip in zip(nights, slips, strict=True) if slip == "unknown headers"}
    assert record(home) == {night: own for night, own in expected.items() if night not in unread}
    # The setting that answers the refusal brings those nights back, and so does a build from the kept files alone.
    home.settings(f'{SETTINGS}columns = {{ symbol = "Kod", shares = "Stk" }}').write("fund.csv", export(39, "Kod,Stk"))
    assert home.night(nights[-1]).status == "completed"
    assert record(home) == expected
    returns = home.sql("select date, total_return from book_returns where portfolio = 'fund' order by date")
    shutil.rmtree(home.path / "releases")
    (home.path / "warehouse.duckdb").unlink()
    home.run(nights[-1])
    assert record(home) == expected
    rebuilt = home.sql("select date, total_return from book_returns where portfolio = 'fund' order by date")
    assert rebuilt["total_return"].to_list()[1:] == pytest.approx(returns["total_return"].to_list()[1:])
    kept = {file.read_text() for file in home.path.glob("kept/positions/files/*/fund.csv")}
    assert len(kept) == 41


def test_a_file_is_kept_as_it_came_and_no_more_readable_than_it_was(home):
    content = "\N{BYTE ORDER MARK}symbol;shares\r\nALDR;5\r\n".encode()
    (home.path / "fund.csv").write_bytes(content)
    (home.path / "fund.csv").chmod(0o600)
    home.settings(SETTINGS.replace("sectors =", "sektors ="))
    assert home.command("run", "--as-of", date(2020, 3, 2)).returncode == 1
    files = [file for file in home.path.glob("kept/**/*") if file.is_file()]
    assert [file.read_bytes() for file in files if file.suffix == ".csv"] == [content]
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
