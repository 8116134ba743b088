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
