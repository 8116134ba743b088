"""An edit recomputes the steps that it can change, and ends with the tables of a fresh build."""

import json
from datetime import date

import polars as pl
import pytest
import small
from homes import Home, assert_same_tables, built_once, copy_of
from small import NIGHTS

from eigenmart.flows import plan, universe_night
from eigenmart.simulation import simulate_market
from eigenmart.tasks.code_digest import code_digest
from eigenmart.tasks.risk_model import RISK_MODEL

pytestmark = pytest.mark.slow

JUDGING = {"signal_ic", "verdicts"}
UNUSED = {"cash_rates", "market_caps", "signals", "strategies", "orders"}
ALL = {step.name for step in plan.ANALYSES} - UNUSED - {"positions"}
MARKET = simulate_market(n_sectors=3, per_sector=4, n_days=330)
DAYS = MARKET.bars["date"].unique().sort()
SYMBOLS = MARKET.sectors["symbol"].to_list()
BASE = {
    "prices": "prices.parquet",
    "members": "members.csv",
    "sectors": "sectors.csv",
    "holdings": "holdings.csv",
    "indicator_studies": ["FIN1"],
    "indicators.lookbacks": [2, 5, 10],
    "indicators.families": [["ma", "atr"]],
    "features.windows": [5],
    "coherence.windows": [20],
    "portfolios.strategies": ["equal", "min_variance"],
}


def recomputed(home):
    query = "select step from run_steps where run_id = (select max(run_id) from runs) and step <> 'ingest'"
    return set(home.sql(query)["step"]) - {"positions"}  # that step reads files, and so runs every night


def causes(home):
    query = "select step, list(cause order by cause) from run_causes where run_id = 4 group by step"
    return dict(home.sql(query).rows())


def test_a_new_basket_recomputes_coherence_alone(built):
    small.prepare(built, more='[coherence]\nbaskets = {mine = ["A", "B", "C"]}').run(NIGHTS[-1])
    assert causes(built) == {"coherence": ["settings"]}
    assert built.sql("select min(date) from coherence where basket = 'mine'").item() == date(2020, 3, 25)


def test_a_step_that_reads_an_edited_one_inherits_the_cause(built):
    small.prepare(built, more="[risk]\nhalf_life = 60").run(NIGHTS[-1])
    assert causes(built) == {step: ["settings"] for step in ("risk_model", "portfolios", "risk", "stress")}


def test_new_code_that_changes_no_row_goes_no_further(built, monkeypatch):
    monkeypatch.setattr(universe_night, "code_digest", lambda step: code_digest(step) + "!" * (step is RISK_MODEL))
    monkeypatch.setattr(universe_night, "code_version", lambda: "newer")
    built.run()
    assert {step for step, own in causes(built).items() if own != ["new days"]} == {"risk_model"}
    went_back = built.sql("select step from run_causes where run_id = 4 and recomputed_from < ?", NIGHTS[-2])
    assert went_back.item() == "risk_model"


def configure(home, edits):
    lines = [
        f"{key} = {json.dumps(value)}" if not isinstance(value, date) else f"{key} = {value}"
        for key, value in (BASE | edits).items()
        if value is not None
    ]
    return home.settings("\n".join(["[universes.sim]", *lines]))


def write_files(home):
    # ENE2 is a member before it has a price, which studies take note of.
    bars = MARKET.bars.filter((pl.col("symbol") != "ENE2") | (pl.col("date") >= DAYS[280]))
    home.write("prices.parquet", bars).write("members.csv", MARKET.members).write("sectors.csv", MARKET.sectors)
    home.write(
        "scaled.parquet",
        bars.with_columns(
            pl.col("open", "high", "low", "close", "dividend") * pl.when(symbol="FIN2").then(3).otherwise(1),
            pl.col("volume") / pl.when(symbol="FIN2").then(3).otherwise(1),
        ),
    )
    home.write("other_sectors.csv", MARKET.sectors.with_columns(pl.col("sector").reverse()))
    home.write(
        "other_members.csv", MARKET.members.with_columns(end=pl.when(symbol="FIN3").then(DAYS[290]).otherwise("end"))
    )
    home.write("holdings.csv", f"date,symbol,shares\n{DAYS[270]},FIN2,100\n{DAYS[270]},HEA1,-50\n")
    home.write("other_holdings.csv", f"date,symbol,weight\n{DAYS[300]},ENE1,0.5\n")
    return home.write("overrides.csv", f"symbol,date,close\nFIN1,{DAYS[285]},\n")


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        (
            {"yahoo.pause_seconds": 2, "quality.large_move": 0.05, "features.horizons": [2], "risk.crises": False}
            | {
                "factors.rotation": "varimax",
                "indicators.extraction": "principal-axes",
                "scenarios.x.shocks.FIN1": -0.1,
            },
            {"features", "factors", "stress", *JUDGING},
        ),
        (
            {"clusters.n_clusters": 2, "indicators.linkage": "single", "risk.confidence": 0.95}
            | {"coherence.basis": "prices", "residuals.n_factors": 2, "quality.stale_after_days": 1},
            {"clusters", "risk", "coherence", "residuals", "portfolios"},
        ),
        (
            {"indicator_studies": ["HEA1"], "factors.window": 100, "factors.n_factors": 4, "portfolios.cost_bps": 50},
            {"factors", "clusters", "portfolios", "books", "verdicts"},
        ),
        (
            {"portfolios.strategies": ["eigen", "stat_arb"], "portfolios.rebalance": "weekly", "risk.window": 126},
            ALL - {"features", "coherence", *JUDGING},
        ),
        (
            {"holdings": "other_holdings.csv", "benchmark": "INDEX"},
            {"risk_model", "portfolios", "books", "risk", "stress"},
        ),
        ({"prices": "scaled.parquet"}, {"books", "risk", "stress"}),
        ({"sectors": "other_sectors.csv"}, {"factors", "coherence", "risk_model", "risk", "stress"}),
        ({"members": "other_members.csv"}, ALL - {"features"}),
        ({"days_per_year": 260}, ALL - {"features", "coherence", "books", "signal_ic"}),
        ({"symbols": [symbol for symbol in SYMBOLS if symbol != "ENE2"], "start": DAYS[30], "members": None}, ALL),
        ({"overrides": "overrides.csv"}, ALL),
        ({"end": DAYS[275]}, ALL),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_an_edit_and_its_undoing_each_equal_a_fresh_build(tmp_path, edits, expected):
    base = built_once("edits", lambda home: configure(write_files(home), {}).run())
    edited, fresh = copy_of(base, tmp_path / "edited"), write_files(Home(tmp_path / "fresh"))
    for home in (edited, fresh):
        configure(home, edits).run()
    assert_same_tables(edited.tables(), fresh.tables())
    assert recomputed(edited) == expected
    assert "corrected prices" not in edited.sql("select cause from run_causes")["cause"]

    # Undoing most edits is one more such edit. Undoing these must also bring rows back.
    if edits.keys() & {"symbols", "overrides", "end"}:
        configure(edited, {}).run()
        assert_same_tables(edited.tables(), base.tables())


def test_shares_are_revalued_when_an_edit_shows_the_split_that_restated_their_closes(home):
    bought, split = date(2021, 1, 5), date(2021, 2, 15)
    bars = small.BARS.with_columns(adj_close="close", split=pl.when(symbol="A", date=split).then(4.0))
    home.write("holdings.csv", f"date,symbol,shares\n{bought},A,100\n")
    close = bars.filter(symbol="A", date=bought)["close"].item()
    for more, shares in (("end = 2021-02-10", 100), ("", 400)):
        small.prepare(home, bars, f'holdings = {{file = "holdings.csv", splits_checked = true}}\n{more}').run()
        value = home.sql("select gross_value from risk_forecasts where portfolio = 'holdings' and date = ?", bought)
        assert value.item() == pytest.approx(shares * close), more
