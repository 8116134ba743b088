from datetime import date

import polars as pl
from homes import random_walks

BARS = random_walks(["A", "BRK-B", "C", "D"], 120)
DAYS = BARS["date"].unique().sort().to_list()
HEADER = "symbol,known,eps\n"
ROWS = [f"{symbol},{DAYS[row]},{row}\n" for row in range(10, 120, 20) for symbol in ("A", "brk.b")]


def load(desk, rows, as_of=None, bars=BARS, **options):
    return (
        desk.prices(bars).write("a.csv", HEADER + "".join(rows)).configure(attributes="a.csv").night(as_of, **options)
    )


def test_nothing_is_stored_before_its_day_and_a_correction_is_a_cause_from_its_day(desk):
    load(desk, ROWS, DAYS[49])
    assert desk.read("attributes", "symbol", "value").rows() == [("A", 10), ("A", 30), ("BRK-B", 10), ("BRK-B", 30)]
    assert load(desk, ROWS).causes == ["new days"]
    night = load(desk, [row.replace(",70\n", ",7e-13\n") for row in ROWS])
    assert (night.causes, night.dirty_from) == (["attributes"], DAYS[70])
    load(desk, [row.replace(",70\n", ",8e-13\n") for row in ROWS])
    assert desk.read("attributes", "value", symbol="A", date=DAYS[70]).item() == 8e-13


def test_a_bad_or_cut_file_leaves_what_is_stored(desk):
    load(desk, ROWS)
    for rows, cause in (
        ([*ROWS, "A,soon,1\n"], "line 14"),
        (ROWS[-2:], "lost 10 of 12"),
        (["Z,2020-02-03,1"], "No symbol"),
    ):
        load(desk, rows)
        assert cause in desk.step.warnings[0]
        assert len(desk.read("attributes")) == 12
    load(desk, ROWS[-2:], accepts_losses=True)
    assert (desk.step.warnings, len(desk.read("attributes"))) == ([], 2)


def test_a_number_starts_with_its_company_and_ends_with_it(desk):
    is_new = (pl.col("symbol") == "C") & (pl.col("date") >= DAYS[100])
    bars = BARS.filter((pl.col("symbol") != "C") | (pl.col("date") < DAYS[10]) | is_new)
    bars = bars.with_columns(close=pl.col("close") * pl.when(is_new).then(30).otherwise(1))
    load(desk, [f"C,{date(2019, 1, 2)},1\n", f"C,{date(2019, 6, 3)},2\n"], bars=bars)
    assert desk.read("attributes", "date", "value").rows() == [(DAYS[0], 2), (DAYS[100], None)]


def daily(name, days, symbols="ACD"):
    return f"symbol,known,{name}\n" + "".join(f"{symbol},{DAYS[day]},{day}\n" for day in days for symbol in symbols)


def ends(desk, attribute="score"):
    rows = desk.read("attributes", attribute=attribute, symbol="A").filter(pl.col("value").is_null())
    return [DAYS.index(day) for day in rows["date"]]


def test_scores_that_stop_expire_on_the_same_day_night_by_night_and_the_note_gives_the_line(desk):
    desk.prices(BARS).write("s.csv", daily("score", range(30))).configure(attributes="s.csv")
    for night in (20, 34, 35, 60):
        causes = desk.night(DAYS[night]).causes
        assert ends(desk) == [35] * (night >= 35)
    assert causes == ["new days"]
    [note] = [note for note in desk.step.notes if "expired" in note]
    assert f"s.csv: the values of score have expired for 3 of 3 members, the last on {DAYS[35]}" in note
    assert '{ file = "s.csv", max_age = 10 }' in note
    (twin := desk.twin()).night(DAYS[60])
    assert twin.read("attributes").equals(desk.read("attributes"))


def test_each_file_has_its_own_limit_and_columns_and_an_edit_recomputes_from_the_expiry(desk):
    desk.prices(BARS).write("s.csv", daily("score", range(30))).write("r.csv", f"P,known,rating\nA,{DAYS[0]},3\n")
    ratings = {"file": "r.csv", "max_age": "never", "columns": {"symbol": "P"}}
    desk.configure(attributes=[{"file": "s.csv", "max_age": 40}, ratings]).night()
    assert (ends(desk), ends(desk, "rating"), desk.step.warnings) == ([70], [], [])
    night = desk.configure(attributes=[{"file": "s.csv", "max_age": 50}, ratings]).night()
    assert (ends(desk), night.causes, night.dirty_from) == ([80], ["attributes"], DAYS[70])


def test_the_stored_values_of_a_file_that_is_gone_still_expire(desk):
    desk.prices(BARS).write("s.csv", daily("score", range(30))).write("c.csv", daily("cap", range(120)))
    desk.configure(attributes=["s.csv", "c.csv"]).night(DAYS[29])
    (desk.path / "s.csv").unlink()
    for night in (32, 40, 50):
        desk.night(DAYS[night])
        assert "s.csv does not exist" in desk.step.warnings[0]
        assert (ends(desk), len(desk.read("attributes", attribute="cap"))) == ([35] * (night > 35), 3 * night + 3)
    assert any("score have expired" in note for note in desk.step.notes)


def test_the_later_of_two_files_with_one_attribute_is_refused(desk):
    desk.prices(BARS).write("a.csv", daily("score", [110])).write("b.csv", daily("Score", [111]))
    desk.configure(attributes=["a.csv", "b.csv"]).night()
    assert "b.csv is not used, because a.csv already gives score" in desk.step.warnings[0]
    assert desk.read("attributes")["value"].to_list() == [110] * 3
    assert any("only one date" in note and "126 trading days" in note for note in desk.step.notes)


def test_a_value_that_expired_before_the_first_bar_or_is_not_yet_known_is_never_in_force(desk):
    load(desk, ["A,2015-02-03,1\n"])
    assert desk.read("attributes", "date", "value").rows() == [(DAYS[0], None)]
    load(desk, ["A,2035-02-05,1\n"])
    assert (desk.read("attributes").rows(), desk.step.warnings) == ([], [])


def test_other_columns_excuse_a_loss_and_another_limit_does_not(desk):
    load(desk, ROWS)
    desk.write("a.csv", HEADER + "".join(ROWS[-2:]))
    desk.configure(attributes={"file": "a.csv", "max_age": 200}).night()
    assert "lost 10 of 12" in desk.step.warnings[0]
    desk.configure(attributes={"file": "a.csv", "columns": {"symbol": 1}}).night()
    assert (desk.step.warnings, len(desk.read("attributes"))) == ([], 2)
