"""An edit of a file's columns is followed, and is no accidental loss."""

from homes import random_walks

BARS = random_walks(["A", "B", "C", "D"], 60)
DAYS = BARS["date"].unique().sort().to_list()


def test_other_columns_of_sectors_may_have_fewer_labels(desk):
    desk.prices(BARS).write("s.csv", "symbol,sector,Desk\nA,Oil,North\nB,Oil,\nC,Gas,\nD,Gas,\n")
    desk.configure(sectors="s.csv").night()
    night = desk.configure(sectors_columns={"sector": "Desk"}).night()
    assert (night.causes, desk.step.warnings) == (["sectors"], [])
    assert desk.read("symbols")["sector"].to_list() == ["North", None, None, None]


def test_other_columns_of_renames_may_retire_a_ticker(desk):
    desk.prices(BARS).write("r.csv", f"date,old,new,Local\n{DAYS[-1]},A,X,Y\n").configure(renames="r.csv").night()
    desk.configure(renames_columns={"new": "Local"}).night()
    assert (desk.read("symbols")["symbol"].to_list(), desk.step.warnings) == (["B", "C", "D", "Y"], [])


def test_other_columns_of_overrides_recompute_from_their_day(desk):
    desk.prices(BARS).write("o.csv", f"symbol,date,Dag,close\nA,{DAYS[40]},{DAYS[20]},exclude\n")
    desk.configure(overrides="o.csv").night()
    night = desk.configure(overrides_columns={"date": "Dag"}).night()
    assert (night.dirty_from, desk.read("overrides")["date"].to_list()) == (DAYS[20], [DAYS[20]])


def test_other_columns_of_rates_convert_anew(desk):
    desk.prices(BARS).write("fx.csv", "date,Bid,Ask\n" + "".join(f"{day},1.1,1.2\n" for day in DAYS))
    desk.configure(currency="USD", listings={"A": {"currency": "EUR"}}, fx="fx.csv")
    for column, rate in (("Bid", 1.1), ("Ask", 1.2)):
        desk.configure(fx_columns={"EURUSD": column}).night()
        assert set(desk.read("prices", symbol="A")["fx_rate"]) == {rate}
