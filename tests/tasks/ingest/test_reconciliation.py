"""A book is accepted when it reconciles. Each refusal gives a settings line, and that line decides it."""

import re
import tomllib

import polars as pl
import pytest
from random_exports import CLOSES, market

from eigenmart.tasks.ingest.context import Lateness

pytestmark = pytest.mark.slow

BARS, RATES = market()
DAYS = BARS["date"].unique().sort().to_list()
TODAY, EARLIER = DAYS[-1], DAYS[-30]
LONDON = BARS.filter(symbol="BRCH").with_columns(symbol=pl.lit("ALDR.L"), close=pl.col("close") * 100)
# A thousand ALDR, 500 BRCH and this cash make an account of 100,000.
ACCOUNT = {"ALDR": 0.2736, "BRCH": 0.1896}


@pytest.fixture
def desk(desk):
    return desk.prices(BARS).write("rates.csv", RATES).configure(currency="USD", fx="rates.csv")


def load(desk, text, as_of=None, accepts_losses=False, **book):
    desk.write("book.csv", text).configure(holdings={"file": "book.csv", **book})
    desk.night(as_of, accepts_losses=accepts_losses)
    return desk.read("books", "error").item()


def weights(desk):
    assert desk.read("books", "error").item() is None
    held = desk.read("book_positions").filter(pl.col("date") == pl.col("date").max()).drop_nulls("underlying")
    return dict(held.select("underlying", "exposure").iter_rows())


def offered(refusal):
    """The settings lines of a message."""
    lines = re.findall(r'\b\w+ = (?:\{.*?\}|"[^"]*")', refusal)
    return [tomllib.loads(line) for line in lines]


@pytest.mark.parametrize(
    "text",
    [
        "Symbol,Product Type,Value\nALDR,Cash Equity,27360\nBRCH,Cash Equity,18960\nCash,Cash,53680",
        "Symbol,Type,Value\nALDR,S,27360\nBRCH,S,18960\nCash,C,53680\nTotal,,100000",
        "Symbol,Class,Qty,Value,Analyst Rating\nALDR,,1000,27360,Buy\nBRCH,,500,18960,Sell\nCash,,,53680,",
        "Symbol,Asset Class,Qty,Value\nALDR,Satellite,1000,27360\nBRCH,Moat,500,18960\nCash,,,53680",
        "Symbol,Qty,Value\nALDR,1000,287280\nBRCH,500,199080\nCash,,563640",
        "Symbol,Qty,Value\nALDR,1000,21614.40\nBRCH,500,14978.40\nCash,,42407.20",
        "Symbol,Lots,Stk,Value\nALDR,3,1000,287280\nBRCH,1,500,199080\nCash,,,563640",
        "Symbol,Value\nEquities,46320\nALDR,27360\nBRCH,18960\nCash,53680",
        "Symbol,Qty,Value,Market Value\nALDR,1000,9000,27360\nBRCH,500,70000,18960\nCash,,53680,53680",
        f"Symbol,Date,Qty,Value\nALDR,{DAYS[0]},1000,27360\nBRCH,{TODAY},500,18960\nCash,{TODAY},,53680",
        "Symbol,Qty,Price,Value\nALDR,1000,27.36,27360\n 01/02/2019,600,27.36,16416\n --,400,27.36,10944\n"
        "BRCH,500,37.92,18960\nCash,,,53680",
        "Instrument,Qty,Mark,P/L\nALDR,,,$5\nALDER MILLS INC,+1000,27.36,$5\nBRCH,+500,37.92,$1\n"
        'BIRCH CO COM,+500,37.92,$1\n\nCash & Sweep Vehicle,"$53,680.00"\nAVAILABLE DOLLARS,"$9,000.00"',
        "Account,Currency,EndingCash\nU1,BASE_SUMMARY,53680\nU1,USD,53680\n\n"
        "Account,Symbol,Quantity,PositionValue,PercentOfNAV\nU1,ALDR,1000,27360,59.07\nU1,BRCH,500,18960,40.93",
        "Symbol,Asset Class,Qty,Value\nALDR,Managed Futures,1000,27360\nBRCH,Ultra Short Bond,500,18960\nCash,,,53680",
        "Symbol,Type,Qty,Value\nALDR,Roth IRA,1000,27360\nBRCH,Taxable,500,18960\nCash,,,53680",
        "Symbol,Value,Size,Market Status,Plan\nALDR,27360,L,Closed,Buy\nBRCH,18960,S,Closed,Hold\nCash,53680,,,",
        "Symbol,Value\nALDR,27360\nBRCH,18960\nCash available to trade,53680",
        "Symbol,Value\nALDR,27360\nBRCH,18960\n315994103**,53180\nTotal,99500\nPending Activity,500",
        "Account,Symbol,Value\nJoint,ALDR,13680\nJoint,BRCH,9480\nJoint,Cash,53680\n"
        "Ann,ALDR,6840\nAnn,BRCH,4740\nBen,ALDR,6840\nBen,BRCH,4740",
        "Symbol,Long/Short,Value\nALDR,Long Term,27360\nBRCH,Short Term,18960\nCash,,53680",
        "Symbol,Term,Value\nALDR,Long,27360\nBRCH,Short,18960\nCash,,53680",
        "Symbol,Horizon Bucket,Book,Value\nALDR,1,Long,27360\nBRCH,2,Short,18960\nCash,,,53680\nTotal,,,100000",
        "Symbol,Qty,Value ($000)\nALDR,1000,27.36\nBRCH,500,18.96\nCash,,53.68",
        "Symbol,Value,Accrued Income\nALDR,27360,150\nBRCH,18960,0\nCash,53680,\nTotal,100150,",
        "Symbol,Value\nALDR,27360\nBRCH,18960\nCash,53680\nCash Buying Power,107360\nCash available to withdraw,53680",
        "Symbol,Value\nALDR,27360\nBRCH,18960\nCash,73680\nMargin Debit Balance,20000",
        "Account,Symbol,Value\nIRA,ALDR,27360\nJoint,BRCH,18960\nJoint,Cash,53680\n"
        "Household,ALDR,27360\nHousehold,BRCH,18960\nHousehold,Cash,53680",
    ],
)
def test_the_checks_choose_the_reading(desk, text):
    load(desk, text)
    assert weights(desk) == pytest.approx(ACCOUNT, abs=1e-4)
    assert desk.read("book_snapshots", "account_value").item() == pytest.approx(100_000)
    assert desk.read("book_checks")["is_passed"].all()


@pytest.mark.parametrize(
    ("text", "cause", "answer"),
    [
        ("Symbol,Type,Qty,Value\nALDR,S,1000,27360\nBRCH,S,500,18960\nCash,C,,53680", "what 'S' means", 0),
        ("Symbol,Type,Value\nALDR,Zq9,27360\nBRCH,Stock,18960\nCash,,53680", "what 'Zq9' means", 0),
        ("Symbol,Type,Value\nALDR,Cash,27360\nBRCH,Stock,18960\nCash,Cash,53680", "may be cash, or the stock", 1),
        ("Symbol,Side,Value\nALDR,Lang,27360\nBRCH,Lang,18960\nCash,,53680", "neither long nor short", 0),
        ("Symbol,Art,Qty\nALDR,Buy,1000\nBRCH,Buy,500\nCash,,53680", "lists trades or orders", 0),
        (f"Symbol,Date,Qty\nALDR,{EARLIER},1000\nBRCH,{TODAY},500\nCash,{TODAY},53680", "few symbols recur", 1),
        (f"Symbol,As Of,Value\nALDR,{DAYS[-2]},27360\nBRCH,{TODAY},18960\nCash,{TODAY},53680", "few symbols", 1),
        ("Symbol,Value\nALDR,27360\nBRCH,18960\nPortfolio Value,100000", "the lines add up to 46,320", 0),
        ("Symbol,Value\nALDR,27360\nBRCH,18960\nCash,53680\nTotal,7", "the lines add up to 100,000", 1),
        ("NAV,142531\nSymbol,Value\nALDR,27360\nBRCH,18960\nCash,53680", "states the net value", 0),
        ("Symbol,Qty,Value\nALDR,1000,273600\nBRCH,500,18960\nCash,53680,53680", "worth 27,360.00 USD at its", 2),
        ("Symbol,Value,Weight\nALDR,27360,10%\nBRCH,18960,40%\nCash,53680,50%", "its value makes it", 0),
        ("Symbol,Book,Value\nALDR,Long,27360\nBRCH,Short,18960\nCash,,53680", "may mark some lines as short", 1),
        ("Symbol,Short?,Value\nALDR,N,27360\nBRCH,Y,18960\nCash,,53680", "may mark some lines as short", 1),
        ("Symbol,Value,Status\nALDR,27360,Open\nBRCH,18960,Closed\nCash,53680,", "a position that is closed", 0),
        ("Symbol,Value\nALDR,27360\nBRCH,18960\nCash,53680\nSettled Cash,5\nCost Basis,9", "a figure about", 0),
        ("Symbol,Value\nALDR,27360\nBRCH,18960\nCash,53680\nEquity,100000", "a figure about the account", 0),
        ("Symbol,Qty,Value\nALDR,1000,27360\nBRCH,0,18960\nCash,,53680", "a value, and no shares", 0),
        ("Symbol,Qty,Value\nALDR,1000,27360\nBRCH,500,0\nCash,,53680", "makes them 0.00", 2),
        ("Symbol,Qty,Value\nALDR,1000 shs,27360\nBRCH,500 shs,18960\nCash,,53680", "is not a number", 0),
        ("Symbol,Value\nALDR,27360\nBRCH,18960\nCash (SEK),563640", "may be in USD or in SEK", 1),
    ],
)
def test_a_refusal_gives_the_settings_line_that_decides_it(desk, text, cause, answer):
    refusal = load(desk, text)
    assert cause in refusal
    assert desk.read("book_snapshots").is_empty()
    assert desk.read("book_checks", "is_passed", check_name="reading").item() is False
    load(desk, text, **offered(refusal)[answer])
    assert weights(desk) == pytest.approx(ACCOUNT, abs=1e-4)
    assert desk.read("book_checks")["is_passed"].all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("symbol,shares,price,value,cost,held_shares,weight_after\nALDR,10,27.36,273.6,1,0,0.1", "trades or orders"),
        ("Symbol,Side,Qty,Order Type\nALDR,Long,10,Limit", "trades or orders"),
        (f"Trade Date,Symbol,Qty\n{EARLIER},ALDR,100\n{TODAY},ALDR,-40", "both bought and sold"),
        ("symbol,shares\nALDR,1\nBRCH,", "line 3, column shares: the amount is missing"),
        ("symbol,value\nALDR,1\nBRCH,2\n,9", "line 4 does not reconcile: the symbol is missing"),
        ("symbol,side,shares\nALDR,Long,-1", "called long, and has a negative amount"),
        ("Symbol,Qty,Value\nALDR,1000,25171.2\nBRCH,500,17443.2\nCEDR,100,13060.32", "0.92 times their shares"),
        ("Symbol,Side,Qty\nALDR,B,10\nBRCH,S,5", "trades or orders"),
        ("Symbol,Action,Qty,Weight\nALDR,Buy,10,2%\nBRCH,Hold,5,1%", "trades or orders"),
        ("Symbol,Type,Qty,Value\nALDR,LNG,1000,27360\nBRCH,SHT,500,18960", "what 'LNG' means"),
        ("Symbol,Qty,Price,Value\nALDR,1000,27.36,27360\nBRCH,#N/A,37.92,#N/A", "'#N/A' is not a number"),
        ("Symbol,Qty\nCash,5\nALDR,10\nBRCH,5\nALDR,10\nBRCH,5", "every security stands twice"),
        ("Symbol,Value\nALDR,27360\nBRCH,18960\nTotal,46320\nCEDR,9000", "the lines add up to"),
        (f"As Of,Symbol,Qty,Value\n{DAYS[-2]},ALDR,1000,273600\n{DAYS[-2]},BRCH,500,18960", "at its close"),
    ],
)
def test_what_cannot_be_a_book_is_refused(desk, text, cause):
    assert cause in load(desk, text)


def test_a_total_shows_that_an_unread_column_marks_the_shorts(desk):
    load(
        desk, "Symbol,Position,Quantity,Value\nALDR,LONG,1000,27360\nBRCH,SHORT,500,18960\nCash,,,91600\nTotal,,,100000"
    )
    assert weights(desk) == pytest.approx({"ALDR": 0.2736, "BRCH": -0.1896})


@pytest.mark.parametrize("words", ["Equity (Short)", "Securities Sold Short", "Common Stock - Short"])
def test_a_class_may_say_that_a_line_is_short(desk, words):
    load(desk, f"Symbol,Asset Class,Weight\nALDR,Equity,70%\nBRCH,{words},30%")
    assert weights(desk) == pytest.approx({"ALDR": 0.7, "BRCH": -0.3})


@pytest.mark.parametrize("words", ["Option - Call", "Exchange Traded Options"])
def test_an_option_under_the_ticker_of_its_stock_is_not_added_to_the_shares(desk, words):
    load(desk, f"Symbol,Qty,Value,Asset Class\nALDR,1000,27360,Stock\nALDR,-5,-300,{words}\nTotal,,27060,")
    assert dict(desk.read("book_positions", "kind", "shares").rows()) == {"security": 1000, "option": -5}


def test_a_round_amount_that_equals_its_neighbours_is_no_subtotal(desk):
    load(desk, "Symbol,Name,Value\nALDR,A,20000\nBRCH,B,20000\n,Private fund LP,40000\nCEDR,C,10000\nCash,,10000")
    assert weights(desk) == pytest.approx({"ALDR": 0.2, "BRCH": 0.2, "CEDR": 0.1})


@pytest.mark.parametrize("line", ["/ESH27,10,,0", "/ESH27,10,,750", "ESH7,10,6000,0"])
def test_a_futures_gain_is_not_its_size(desk, line):
    load(desk, f"Symbol,Qty,Price,Value\nALDR,1000,27.36,27360\n{line}\nCash,,,72640")
    assert desk.read("book_positions", "notional", kind="future").rows() == [(None,)]


@pytest.mark.parametrize(
    "line",
    ["ALDR_091820P30,", "ALDR18Sep20P30.00,", "ALDR $30 Put 9/18,", "ALDR,PUT ALDER MILLS $30 EXP 09/18/20"],
)
def test_an_option_whose_terms_cannot_be_read_is_still_one(desk, line):
    load(desk, f"Symbol,Description,Qty,Value\nALDR,,1000,27360\n{line},-10,-900\nCash,,,73540")
    option = desk.read("book_positions", "written_on", "underlying", "notional", kind="option")
    assert option.rows() == [("ALDR", None, pytest.approx(-27_360))]


def test_the_checks_are_stored_with_their_figures(desk):
    load(desk, "Symbol,Qty,Value\nALDR,1000,27400\nCash,,72600\nTotal,,100000")
    rows = desk.read("book_checks", "check_name", "subject", "expected", "found").filter(pl.col("expected") > 1)
    assert rows.rows() == [("total", "Total", 100_000, 100_000), ("value", "ALDR", pytest.approx(27_360), 27_400)]


def test_a_small_line_that_is_far_from_its_close_is_left_out_and_the_book_stands(desk):
    load(desk, "Symbol,Qty,Value\nALDR,1000,27360\nDGWD,10,1\nCash,,72639")
    assert weights(desk) == pytest.approx({"ALDR": 0.2736})
    assert "are not modelled: DGWD" in "".join(desk.step.notes)


class TestListings:
    @pytest.mark.parametrize("marks", ["Exchange\nALDR,100,2736,NYSE", "Currency\nALDR,100,2161.44,GBP"])
    def test_an_american_stock_may_be_valued_in_pounds(self, desk, marks):
        load(desk, f"Symbol,Qty,Value,{marks}")
        assert desk.read("book_positions", "underlying", "value").row(0) == ("ALDR", pytest.approx(2736))

    @pytest.mark.parametrize(
        "text",
        [
            "Symbol,Qty,Value,Currency\nALDR,100,2900,GBP\nBRCH,500,18960,USD",
            "Symbol,Weight,Exchange\nALDR,0.2,LSE\nBRCH,0.8,NYSE",
        ],
    )
    def test_a_london_ticker_does_not_take_its_american_namesake(self, desk, text):
        load(desk, text)
        assert list(weights(desk)) == ["BRCH"]

    def test_the_value_chooses_between_two_listings(self, desk):
        load(desk.prices(pl.concat([BARS, LONDON])), f"Symbol,Qty,Value\nALDR,100,{100 * CLOSES['BRCH']}\n")
        assert desk.read("book_positions", "underlying", "value").row(0) == ("ALDR.L", pytest.approx(3792 / 0.79))

    @pytest.mark.parametrize(
        ("text", "held"), [("ISIN\nALDR,100,GB0007980591", [None]), ("Exchange\nALDR.,100,LSE", ["ALDR.L"])]
    )
    def test_a_london_line_beside_both_listings(self, desk, text, held):
        load(desk.prices(pl.concat([BARS, LONDON])), f"Symbol,Qty,{text}")
        assert desk.read("book_positions")["underlying"].to_list() == held

    def test_a_book_that_is_mostly_unmatched_says_what_to_set(self, desk):
        desk.prices(BARS.with_columns(pl.col("symbol") + ".NS")).configure(currency=None, fx=None)
        load(desk, "Symbol,Qty\nALDR,100\nBRCH,50")
        assert "The prices have ALDR.NS, BRCH.NS" in desk.step.warnings[0]
        assert desk.read("book_checks", "is_passed", check_name="matched").item() is False
        load(desk, "Symbol,Qty\nALDR,100\nBRCH,50", **offered(desk.step.warnings[0])[0])
        assert (desk.step.warnings, list(weights(desk))) == ([], ["ALDR.NS", "BRCH.NS"])


def test_an_adjusted_option_needs_its_multiplier(desk):
    text = "Symbol,Qty,Value,Delta\nALDR1 200918C00030000,10,500,0.5\nCash,,99500,"
    assert offered(load(desk, text)) == [{"multipliers": {"ALDR1": 100}}]
    load(desk, text, multipliers={"ALDR1": 150})
    assert weights(desk) == pytest.approx({"ALDR": 10 * 150 * 0.5 * 27.36 / 100_000})


class TestAgainstLastNight:
    WHOLE = "Symbol,Qty\nALDR,1000\nBRCH,500\nCash,53680\n"

    @pytest.mark.parametrize(
        ("before", "after", "cause"),
        [
            (WHOLE, "Symbol,Qty\nALDR,1000\n", "nearly all of BRCH, Cash"),
            ("Symbol,Qty\nUSD,53680\nALDR,1000\n", "Symbol,Qty\nALDR,1000\n", "nearly all of USD"),
            ("Symbol,Qty\nCash,53680\nALDR,1000\n", "Symbol,Qty\nCash,53680\nALDR,10", "nearly all of ALDR"),
            (WHOLE, "Symbol,Qty\nALDR,1000\nCash,53680\n", "all of BRCH, and no cash makes up"),
            ("Symbol,Value\nALDR,100\nBRCH,50\n", "Symbol,Value\nALDR,1050\nBRCH,525\n", "times what it was"),
        ],
    )
    def test_a_damaged_export_is_refused_until_it_is_confirmed(self, desk, before, after, cause):
        load(desk, before, DAYS[-2])
        assert cause in load(desk, after)
        assert desk.read("book_checks", "is_passed", check_name="last_night").item() is False
        assert load(desk, after, accepts_losses=True) is None
        assert load(desk, after) is None

    @pytest.mark.parametrize(
        "after", ["Symbol,Qty\nALDR,1000\nCash,72640\n", "Symbol,Qty\nALDR,1000\nBRCH,500\nCash,553680\n"]
    )
    def test_a_sale_or_a_deposit_is_no_damage(self, desk, after):
        load(desk, self.WHOLE, DAYS[-2])
        assert load(desk, after) is None


def test_an_end_in_the_future_loses_no_night(desk):
    desk.configure(holdings={"file": "book.csv"}, end=DAYS[-1].replace(year=2030))
    for night, last_close in ((40, 40), (41, 40), (42, 40), (43, 43)):
        desk.prices(BARS.filter(pl.col("date") <= DAYS[last_close])).write("book.csv", f"symbol,shares\nALDR,{night}\n")
        desk.night(DAYS[night], lateness=Lateness(DAYS[night], night - last_close))
    assert desk.read("book_positions", "date", "shares").rows() == [(DAYS[night], night) for night in range(40, 44)]


SHARED_FILES = {
    "trades-as-positions": "lists trades or orders",
    "percent-of-class": {"ALDR": 27_360, "BRCH": 37_920, "Cash": 34_720},
    "price-date-as-snapshot": "may be that of a whole book, or of a purchase or a price",
    "value-in-home-currency": {"ALDR": 2736, "BRCH": 3792},
    "bare-local-ticker": {"ALDR.NS": 2736, "BRCH.NS": 1896},
    "ticker-above-its-rows": {"ALDR": 8208, "BRCH": 3792, "Cash & Sweep Vehicle": 3000},
    "rows-that-hold-nothing": {"ALDR": 2736, "CEDR": 2098},
    "fund-list-marks": {"ALDR": 544_000, "BRCH": 375_200, "CEDR": 42.45, "Juniper SA": 80_757.55},
    "unknown-headers": {"ALDR": 544_000, "BRCH": 375_200},
    "space-after-quote": {"ALDR": 2736, "BRCH": 1896},
    "ofx-and-xml": "is an OFX",
    "class-as-cash": {"ALDR": 60_000, "BRCH": 39_000, "Cash": 1000},
    "type-as-side": "what 'S' means",
    "covered-call": {"ALDR": 27_360, "ALDR240920C00030000": -450, "Cash": 23_090},
    "several-accounts": {"ALDR": 54_000, "BRCH": 36_000, "CEDR": 10_000},
    "summary-and-lots": {"ALDR": 3000, "BRCH": 2000},
    "mixed-currencies": {"ALDR": 2000, "BRCH": 8000},
    "shared-ticker": {"ALDR": 0.4, "BRCH": 0.35, "ALDR (London)": 0.25},
    "broker-extra-rows": {"ALDR": 3000, "BRCH": 5000, "CASHX**": 2000, "Pending activity": -120},
    "second-table": {"ALDR": 3000, "BRCH": 1020},
    "no-ticker-row": {"ALDR": 60_000, "BRCH": 39_000, "GOVERNMENT CASH FUND": 1000},
    "weights-add-to-100": {"ALDR": 0.4525, "BRCH": 0.345, "CEDR": 0.2019},
}


@pytest.mark.parametrize("name", SHARED_FILES)
def test_vendors_layouts(desk, real_data, name):
    """The right values and refusals are those of the samples' README."""
    folder = real_data / "awkward-files"
    own = {file.name.split("-")[0]: str(file) for file in (folder / name).iterdir()}
    desk.configure(prices=own.pop("prices", str(folder / "prices.csv")), fx=(rates := own.pop("rates", None)))
    desk.configure(currency=rates and "USD", holdings=own.popitem()[1]).night()
    if isinstance(right := SHARED_FILES[name], str):
        assert right in desk.read("books", "error").item()
    else:
        column = "weight" if sum(right.values()) <= 1 else "value"
        assert dict(desk.read("book_positions", "symbol", column).iter_rows()) == pytest.approx(right)
