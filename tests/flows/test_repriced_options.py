"""Scenarios reprice options, in the night's results and in what-if questions alike."""

from datetime import date

import polars as pl
import pytest
import world
from homes import Home, assert_same_tables, built_once, random_walks
from option_values import expected_payoff

import eigenmart
from eigenmart.cli.risk import Question, answer, remarks

pytestmark = pytest.mark.slow

# G stops trading soon after the snapshots.
BARS = random_walks(list("ABCDG"), 307).filter((pl.col("symbol") != "G") | (pl.col("date") <= date(2021, 1, 6)))
HELD_ON, LAST = date(2021, 1, 4), date(2021, 3, 4)
NIGHTS = [date(2021, 2, 26), date(2021, 3, 2), LAST]
START, END = date(2020, 3, 2), date(2020, 9, 1)
EXPIRY, SIZE, IMPLIED = date(2021, 6, 18), 200_000, 0.4


def close_on(day, symbol="A"):
    return BARS.filter(symbol=symbol, date=day)["close"].item()


LOW, HIGH = round(0.7 * close_on(HELD_ON)), round(1.1 * close_on(HELD_ON))
# Each book's contracts, strike, and whether they are calls.
PRICED = {
    "long_call": (20, HIGH, True),
    "short_call": (-20, HIGH, True),
    "long_put": (30, LOW, False),
    "short_put": (-30, LOW, False),
}


def value(contracts, strike, is_call, day=HELD_ON, move=0, volatility=IMPLIED, expiry=EXPIRY):
    years = (expiry - day).days / 365
    return 100 * contracts * expected_payoff(close_on(day) * (1 + move), strike, years, volatility, is_call)


def name_of(strike, is_call, expiry=EXPIRY, symbol="A"):
    return f"{symbol}{expiry:%y%m%d}{'C' if is_call else 'P'}{1000 * strike:08}"


def line(contracts, strike, is_call, delta=""):
    return f"{name_of(strike, is_call)},{contracts},{value(contracts, strike, is_call):.6f},{delta}"


NEXT_WEEK = date(2021, 3, 8)
DATED = {name: [line(*terms)] for name, terms in PRICED.items()} | {
    "no_price": [f"{name_of(LOW, False)},-30,,"],
    "no_terms": ["A $50 Call 6/18,10,900,0.5"],
    "expired": [f"{name_of(HIGH, True, date(2021, 2, 19))},10,900,0.5"],
    "neutral": [line(-10, HIGH, True, 0.5), line(-10, HIGH, False, -0.5)],
    "delisted": [f"{name_of(40, False, symbol='G')},-10,-900,", "B,100,,"],
}
SETTINGS = f"""
    features = {{windows = [5], horizons = []}}
    coherence.windows = [20]
    portfolios = {{strategies = ["equal"], rebalance = "monthly"}}

    [scenarios]
    crash.shocks.A = -0.4
    rally.shocks.A = 0.3
    still.shocks.A = 0.0
    past = {{from = {START}, to = {END}}}

    [universes.u]
    prices = "prices.parquet"

    [universes.u.holdings]
    gross.file = "gross.csv"
""" + "".join(f'{name} = {{file = "{name}.csv", nav = {SIZE}}}\n' for name in [*DATED, "remote", "undated"])


def lay_out(home):
    header = "symbol,shares,value,delta"
    home.settings(SETTINGS).write("prices.parquet", BARS)
    for name, lines in (DATED | {"gross": [line(*PRICED["short_put"]), "B,1000,,"]}).items():
        home.write(f"{name}.csv", f"date,{header}\n" + "".join(f"{HELD_ON},{text}\n" for text in lines))
    remote = name_of(round(0.7 * close_on(LAST)), False, NEXT_WEEK)
    home.write("remote.csv", f"date,{header}\n{NIGHTS[0]},{remote},-30,,\n")
    return home.write("undated.csv", f"{header}\n{name_of(LOW, False)},-30,,\n")


@pytest.fixture(scope="module")
def built():
    return built_once("repriced", lambda home: lay_out(home).run())


@pytest.fixture(scope="module")
def warehouse(built):
    with eigenmart.open(built.path) as opened:
        yield opened


def results(built, portfolio, day=LAST):
    rows = built.sql("from stress_results where portfolio = ? and date = ?", portfolio, day)
    return {row["scenario"]: row for row in rows.to_dicts()}


@pytest.mark.parametrize("name", PRICED)
def test_calls_and_puts_are_repriced_at_the_volatility_that_their_price_implied(built, warehouse, name):
    """On the last day, the underlying has drifted for two months, and the expiry is that much nearer."""
    moves = {"crash": -0.4, "rally": 0.3, "past": close_on(END) / close_on(START) - 1}
    book, night = warehouse.book(name), results(built, name)
    asked = {"crash": book.shock({"A": -0.4}), "rally": book.shock({"A": 0.3}), "past": book.replay(START, END)}
    for scenario, move in moves.items():
        gain = value(*PRICED[name], LAST, move) - value(*PRICED[name], LAST)
        for figures in (night[scenario], asked[scenario]):
            assert figures["total_return"] == pytest.approx(gain / book.size, abs=1e-6)
            assert figures["estimated_weight"] == figures["uncovered_weight"] == 0


def test_an_option_with_no_price_gets_the_models_volatility(built, warehouse):
    volatility, terms = warehouse.risk_model("u").volatility({"A": 1}), PRICED["short_put"]
    gain = value(*terms, LAST, -0.4, volatility) - value(*terms, LAST, 0, volatility)
    for name in ("no_price", "undated"):
        size = warehouse.book(name).size
        assert results(built, name)["crash"]["total_return"] == pytest.approx(gain / size, abs=1e-6)


def test_a_short_put_with_no_delta_to_speak_of_shows_its_loss_in_a_crash(built, warehouse):
    book = warehouse.book("remote")
    assert abs(book.weights).sum() < 1e-9
    loss = 3000 * (round(0.7 * close_on(LAST)) - 0.6 * close_on(LAST)) / SIZE
    assert results(built, "remote")["crash"]["total_return"] == pytest.approx(-loss, rel=1e-3)
    sections = {section.name: section.rows for section in answer(book, Question([], [], [], [], ["A=-40%"], None))}
    assert sections["scenarios"]["total_return"].item() == pytest.approx(-loss, rel=1e-3)


def test_a_written_straddle_whose_deltas_cancel_loses_either_way(built):
    night = results(built, "neutral")
    for scenario, move in (("crash", -0.4), ("rally", 0.3)):
        gain = sum(value(-10, HIGH, right, LAST, move) - value(-10, HIGH, right, LAST) for right in (True, False))
        assert night[scenario]["total_return"] == pytest.approx(gain / SIZE, abs=1e-6)


@pytest.mark.parametrize("name", ["no_terms", "expired"])
def test_an_option_that_cannot_be_repriced_keeps_its_delta_and_counts_as_estimated(built, warehouse, name):
    book, crash = warehouse.book(name), results(built, name)["crash"]
    exposure = 0.5 * 1000 * close_on(LAST) / book.size
    assert (crash["total_return"], crash["estimated_weight"]) == pytest.approx((-0.4 * exposure, exposure))
    assert book.shock({"B": -0.1})["estimated_weight"] == pytest.approx(exposure)
    assert "by delta alone" in remarks(book)[-1]


def test_an_option_on_a_delisted_symbol_is_cash(warehouse):
    book = warehouse.book("delisted")
    assert book.replay(START, END)["total_return"] == pytest.approx(
        book.weights.sum() * (close_on(END, "B") / close_on(START, "B") - 1)
    )


def test_a_scenario_in_which_nothing_moves_returns_nothing(built):
    assert built.sql("select distinct total_return from stress_results where scenario = 'still'").item() == 0


def test_what_if_questions_agree_with_the_night(built, warehouse):
    for name, day in built.sql("select distinct portfolio, date from stress_results where date >= '2021-03-03'").rows():
        night = results(built, name, day)
        for row in warehouse.book(name, date=day).scenarios().to_dicts():
            assert row == pytest.approx({column: night[row["scenario"]][column] for column in row})


@pytest.mark.parametrize("name", ["short_put", "gross"])
def test_a_trade_in_the_underlying_leaves_the_option_in_the_book(warehouse, name):
    before = warehouse.book(name)
    after = before.trade(values={"A": -20_000})
    gain_before, gain_after = (book.shock({"A": -0.4})["total_return"] * book.size for book in (before, after))
    assert gain_after == pytest.approx(gain_before + 8_000)


def test_many_nights_give_the_results_of_one_run(built, tmp_path):
    """An undated book is left out, because its record starts on the night on which it is first seen."""
    home = lay_out(Home(tmp_path))
    for night in NIGHTS:
        home.run(night)
    query = "from stress_results where portfolio <> 'undated' order by all"
    assert_same_tables({"stress_results": home.sql(query)}, {"stress_results": built.sql(query)})


def test_a_foreign_options_strike_follows_its_currency_between_snapshots(tmp_path):
    markets = world.three_markets()
    bars = markets.bars.filter(symbol="TB.T").join(markets.dollars, on=["symbol", "date"], suffix="_in_dollars")
    then, now = bars.row(-40, named=True), bars.row(-1, named=True)
    strike, expiry = round(0.9 * then["close"]), date(2023, 6, 16)

    def dollars(bar, move=0):
        yen = expected_payoff(bar["close"] * (1 + move), strike, (expiry - bar["date"]).days / 365, IMPLIED, False)
        return -1000 * yen * bar["close_in_dollars"] / bar["close"]

    book = f'holdings = {{file = "put.csv", nav = {SIZE}, currency = "USD"}}'
    home = Home(tmp_path).settings(world.SETTINGS + book).write("prices.parquet", markets.bars)
    text = f"{then['date']},TB.T,Put,{strike},{expiry},-10,{dollars(then):.6f}"
    home.write("rates.csv", markets.rates).write("put.csv", f"date,symbol,put/call,strike,expiry,qty,value\n{text}\n")
    home.run()
    with eigenmart.open(home.path) as opened:
        held = opened.book()
        gain = held.shock({"TB.T": -0.3})["total_return"] * held.size
    assert gain == pytest.approx(dollars(now, -0.3) - dollars(now), rel=1e-5)
