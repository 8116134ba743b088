"""Books through whole nights: their risk, their record, and who is told of a breach."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import small
from homes import Home, built_once, copy_of
from statements import EXPORTS, NET_VALUE, WEIGHTS, market
from webhook import webhook_fixture  # noqa: F401

import eigenmart
from eigenmart.cli.status import read_status
from eigenmart.errors import UserError
from eigenmart.report.summary import summarize
from eigenmart.report.writing import write_report
from eigenmart.warehouse.prune import prune

pytestmark = pytest.mark.slow

BARS = market(300)
DAYS = BARS["date"].unique().sort().to_list()
TODAY = DAYS[-1]
LATER = [day.item() for day in np.busday_offset(np.datetime64(TODAY), [1, 2, 3, 4])]
SECTORS = "symbol,sector\nALDR,Mills\nBRCH,Mills\nCEDR,Power\n"
SETTINGS = """
    features = {windows = [5], horizons = []}
    coherence.windows = [20]
    portfolios.strategies = ["equal"]

    [universes.us]
    prices = "prices.parquet"
    sectors = "sectors.csv"
    benchmark = "ELMW"

    [universes.us.holdings]
    gross = "values.csv"
    model = {file = "model.csv", benchmark = "equal"}
    twin = {file = "values.csv", nav = 5_000_000, benchmark = "fund"}

    [universes.us.holdings.fund]
    file = "fund.csv"
    limits = {volatility = 0.5, value_at_risk = 0.1, tracking_error = 0.6, beta = 2, position = 0.65, sector = 1.1}
"""


def build(home):
    home.settings(SETTINGS).write("prices.parquet", BARS).write("fund.csv", EXPORTS["shares and cash"])
    home.write("values.csv", "symbol,value\nALDR,3e6\nBRCH,2e6\nCEDR,-2.5e6\n")
    home.write("model.csv", f"date,symbol,weight\n{DAYS[200]},ALDR,0.5\n{DAYS[200]},CEDR,-0.25\n")
    home.write("sectors.csv", SECTORS).run()


@pytest.fixture
def desk(tmp_path):
    return copy_of(built_once("books", build), tmp_path / "desk")


def with_moves(*moves):
    """The prices, and a later day for each mapping of symbols to returns."""
    days = [BARS.filter(date=TODAY)]
    for number, (day, move) in enumerate(zip(LATER, moves, strict=False), start=1):
        growth = 1 + pl.col("symbol").replace_strict(move, default=0.001 * number, return_dtype=pl.Float64)
        days.append(days[-1].with_columns(date=day, close=pl.col("close") * growth))
    return pl.concat([BARS, *days[1:]])


def forecast(home, book, day=TODAY):
    return home.sql("from risk_forecasts where portfolio = ? and date = ?", book, day).row(0, named=True)


def test_risk_is_of_the_net_value_and_gross_is_called_gross(desk):
    with eigenmart.open(desk.path) as warehouse:
        model = warehouse.risk_model("us")
        after = warehouse.book("gross").trade(values={"CEDR": 2.5e6})
        true, active = model.volatility(WEIGHTS), model.volatility(WEIGHTS | {"ELMW": -1})
    fund, twin, gross = (forecast(desk, book) for book in ("fund", "twin", "gross"))
    assert [own["volatility"] for own in (fund, twin, gross)] == pytest.approx([true, true, true / 1.5])
    assert (fund["account_value"], gross["account_value"]) == (pytest.approx(NET_VALUE), None)
    assert fund["value_at_risk_amount"] == pytest.approx(fund["value_at_risk"] * NET_VALUE)
    assert gross["value_at_risk_amount"] == pytest.approx(fund["value_at_risk_amount"])
    assert after.positions().sort("symbol")["weight"].to_list() == pytest.approx([0.6, 0.4])
    assert after.size == pytest.approx(5e6)
    assert (fund["tracking_error"], twin["tracking_error"]) == pytest.approx((active, 0), abs=1e-9)

    lines = summarize(desk.path).splitlines()
    assert lines[0].startswith(f"Book fund in us, {TODAY}: returned ")
    assert (
        f"volatility {true:.1%}, value at risk {fund['value_at_risk']:.2%} ({fund['value_at_risk_amount']:,.0f}"
        in lines[0]
    )
    assert "net value 5,000,000 USD by its lines: long 5,000,000, short -2,500,000, cash 2,500,000" in lines[1]
    assert [line.split()[1] for line in lines if "GROSS" in line] == ["gross"]
    assert f"OLD: its snapshot is of {DAYS[200]}, 99 trading days ago" in "\n".join(lines)
    said = desk.sql("select description from daily_changes where subject = 'gross'")["description"]
    assert said.str.ends_with("of its gross value").to_list() == [True, True]
    assert "Every fraction below is of the gross value of gross" in write_report(desk.path, 1).read_text()


def test_a_record_against_a_strategy_equals_buying_and_holding(desk):
    closes = BARS.pivot("symbol", index="date", values="close")[200:].to_pandas().set_index("date")
    growth = closes / closes.iloc[0]
    account = 0.75 + 0.5 * growth["ALDR"] - 0.25 * growth["CEDR"]
    equal = desk.sql("select net_return from portfolio_returns where date > ? order by date", DAYS[200])["net_return"]
    record = desk.sql("from performance where strategy = 'model' and period = 'all'").row(0, named=True)
    assert (record["is_book"], record["n_days"], record["uses_survivors"]) == (True, 99, False)
    assert record["total_return"] == pytest.approx(account.iloc[-1] - 1)
    assert record["tracking_error"] == pytest.approx(
        (account.pct_change().dropna() - equal.to_numpy()).std() * 252**0.5
    )
    active = desk.sql("select symbol, active_weight from active_weights where portfolio = 'model' and date = ?", TODAY)
    held = dict(desk.sql("select symbol, -weight from portfolio_positions where date = ?", TODAY).iter_rows())
    held["ALDR"] += 0.5 * growth["ALDR"].iloc[-1] / account.iloc[-1]
    held["CEDR"] -= 0.25 * growth["CEDR"].iloc[-1] / account.iloc[-1]
    assert dict(active.iter_rows()) == pytest.approx(held)


def test_a_file_that_is_overwritten_grows_a_record_that_outlasts_a_recompute_and_prune(desk):
    desk.write("prices.parquet", with_moves({"ALDR": 0.01, "BRCH": 0.0, "CEDR": 0.0}, {"DGWD": 0.02}, {"BRCH": -0.01}))
    desk.write("fund.csv", "symbol,value\nDGWD,500\nCash,500\n").run(LATER[0])
    # The second night fails, and an --as-of that is refused must not refile the first.
    desk.write("fund.csv", "symbol,value\nBRCH,500\nCash,500\n").write("sectors.csv", "")
    for day in (LATER[1], TODAY):
        with pytest.raises(UserError):
            desk.run(day)
    desk.write("fund.csv", "symbol,value\nCEDR,500\nCash,500\n").write("sectors.csv", SECTORS).run(LATER[2])
    assert f"have joined the record: {LATER[1]}" in summarize(desk.path)

    def check():
        returns = desk.sql("select total_return from risk_outcomes where portfolio = 'fund' order by date")
        assert returns["total_return"].to_list() == pytest.approx([0.006, 0.01, -0.005])
        assert desk.sql("select n_days from risk_report_card where portfolio = 'fund'").item() == 3
        record = desk.sql("select total_return from performance where strategy = 'fund' and period = 'all'")
        assert record.item() == pytest.approx(1.006 * 1.01 * 0.995 - 1)

    check()
    desk.settings(SETTINGS.replace("universes.us", "universes.elsewhere")).run()
    prune(desk.path, 1, [])
    desk.settings(SETTINGS + "\n[risk]\nhalf_life = 90").run()
    assert (
        desk.sql("select causes from run_universes where universe = 'us' order by run_id")["causes"][-1]
        == "first build"
    )
    check()


def test_a_breach_is_first_is_sent_once_and_fails_status_while_it_lasts(desk, webhook):
    assert read_status(desk.path, TODAY)[1]
    desk.write("prices.parquet", with_moves({"CEDR": 0.16}, {}, {"ALDR": -0.001}, {}))
    desk.run(LATER[0])
    at_risk, lines = forecast(desk, "fund")["value_at_risk"], summarize(desk.path).splitlines()
    loss = f"Book fund lost 7.90%, beyond its value at risk of {at_risk:.2%}"
    limit = "Book fund is beyond its position limit of 65%: ALDR at 65.21%"
    assert lines[0].startswith("BREACH")
    assert {f"BREACH in us, {LATER[0]}: {text}" for text in (loss, limit)} < set(lines[:5])
    assert "none new" not in "\n".join(lines)
    changes = desk.sql("select kind, description from daily_changes order by rank limit 5")
    assert set(changes["kind"]) == {"breach"}
    assert loss in changes["description"]
    breaches = desk.sql("select date, limit_name, subject, value, bound from limit_breaches")
    assert breaches.rows() == [(LATER[0], "position", "ALDR", pytest.approx(0.6 * 1.001 / 0.921), 0.65)]

    desk.run(LATER[0])
    desk.run(LATER[1])
    text, is_well = read_status(desk.path, LATER[1])
    assert not is_well
    assert f"%, since {LATER[0]}" in text
    desk.write("fund.csv", "symbol,weight\nALDR,0.6\n").run(LATER[2])
    assert read_status(desk.path, LATER[2])[1]
    [message] = [message["message"] for message in webhook if "breach" in message["title"]]
    assert loss in message
    assert limit in message

    desk.settings(SETTINGS.replace("sector = 1.1", "sector = 0.5")).run(LATER[2])
    assert desk.sql("select step from run_steps where run_id = 6")["step"].to_list() == ["ingest", "positions", "books"]
    assert "sector limit of 50%: Mills at 60%" in webhook[-1]["message"]


def test_a_breach_that_a_late_file_brings_is_sent_once(desk, webhook):
    desk.write("fund.csv", f"as of,symbol,weight\n{DAYS[-3]},ALDR,0.9\n{DAYS[-2]},ALDR,0.3\n").run()
    desk.run()
    assert [f"{DAYS[-3]}: Book fund is beyond its position limit" in sent["message"] for sent in webhook] == [True]


def test_the_step_runs_only_while_there_are_books(built):
    def causes(more):
        run = (
            small.prepare(built, more=more)
            .write("book.csv", f"as of,symbol,weight\n{DAYS[9]},A,1\n")
            .run(small.NIGHTS[-1])
        )
        return built.sql("select cause from run_causes where step = 'books' and run_id = ?", run)["cause"].to_list()

    assert causes('holdings = "book.csv"') == causes("") == ["settings", "holdings"]
    assert causes("portfolios.cost_bps = 9") == []
    assert built.sql("from book_returns").is_empty()


def test_one_bad_file_fails_its_book_alone(desk):
    desk.write("prices.parquet", with_moves({})).write("fund.csv", "symbol,shares\nALDR,many\n")
    entry = desk.night()
    assert entry.status == "partial"
    assert "The book fund was not updated" in entry.error
    assert "NOT UPDATED" in summarize(desk.path)
    assert forecast(desk, "twin", LATER[0])["account_value"] == NET_VALUE
    assert forecast(desk, "fund", LATER[0])["account_value"] == pytest.approx(NET_VALUE * 1.0005)


def test_weights_drift_beside_cash_and_end_when_the_account_is_gone(home):
    closes = {"A": [10.0, 11, 10], "B": [10.0, 10, 14], "C": [10.0, 10.1, 10.2]}
    home.write("prices.csv", pl.DataFrame({"date": DAYS[:3], **closes}))
    home.write("book.csv", f"as of,symbol,weight\n{DAYS[0]},A,0.5\n{DAYS[0]},B,-3\n")
    home.settings('[universes.u]\nprices = "prices.csv"\nholdings = {file = "book.csv", limits.volatility = 0.1}').run()
    weights = home.sql("select weight from book_weights order by date, symbol")["weight"]
    assert weights.to_list() == pytest.approx([0.5, -3, 0.55 / 1.05, -3 / 1.05])
    assert home.sql("select is_ruined, total_return from performance where period = 'all'").row(0) == (True, -1)
    assert "limits NOT CHECKED" in summarize(home.path)


def test_a_real_funds_positions_give_its_own_returns(real_data, tmp_path):
    folder = real_data / "us"
    home = Home(tmp_path).settings(f"""
        portfolios.strategies = []
        [universes.ark]
        prices = '{folder}/funds_and_adrs.parquet'
        benchmark = "ARKK"
        start = 2019-06-01
        end = 2022-12-30
        [universes.ark.holdings]
        as_published = '{folder}/arkk_holdings.parquet'
        as_priced = {{ file = '{folder}/arkk_holdings.parquet', columns.date = "priced_date" }}
    """)
    home.run()
    fund = pd.read_parquet(folder / "funds_and_adrs.parquet").query("symbol == 'ARKK'").set_index("date").sort_index()
    for book in ("as_published", "as_priced"):
        ours = home.sql("select date, total_return from risk_outcomes where portfolio = ? order by date", book)
        assert ours.height > 520
        theirs = fund["adj_close"].pct_change().loc[ours["date"].to_list()]
        assert np.corrcoef(ours["total_return"], theirs)[0, 1] > 0.99
    assert "DKNG" in home.sql("select symbol from book_positions where date = '2022-12-30'")["symbol"]
    assert "The risk of as_priced leaves out EXAS (8.7%), SQ (6.2%)" in summarize(home.path)
