"""Samples of vendors' layouts, each as a universe of one real run. The right values are those of their README."""

import json
from datetime import date

import pytest

from eigenmart.errors import UserError
from eigenmart.readers import read_prices

PRICES = (
    "date-column-each", "date-column-each-refused", "adjustment-ignored", "crsp", "fields-as-symbols",
    "session-open-stamp", "filled-holidays", "sheet-as-symbol", "compressed", "exchange-day-file", "date-column-name",
    "early-unix-time", "renamed-twin",
)  # fmt: skip
MEMBERS = {"last-day-in": "members-a.txt", "members-layouts": "instruments-a.txt"}
REFUSED = {
    "returns-as-prices": 'holds returns, not prices.*returns = "percent"',
    "error-cell-xlsx": "row 5, column ALDR: '#REF!'",
    "clash-lines": "lines 2 and 4",
}


def settings(folder):
    universes = {kind: {"prices": str(folder / kind)} for kind in PRICES}
    universes["returns-as-prices"] = {"prices": str(folder / "returns-as-prices"), "returns": "percent"}
    for kind, name in MEMBERS.items():
        universes[kind] = {"prices": str(folder / "prices.csv"), "members": str(folder / kind / name)}
    return "".join(
        f"[universes.{kind}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in own.items())
        for kind, own in universes.items()
    )


@pytest.mark.parametrize("kind", REFUSED)
def test_refusals(real_data, kind):
    with pytest.raises(UserError, match=REFUSED[kind]):
        read_prices([kind], real_data / "awkward-files")


def test_one_run_reads_every_other_sample(real_data, home):
    run = home.settings(settings(real_data / "awkward-files")).command("run")
    assert run.returncode == 0, run.stdout + run.stderr

    def spans(kind):
        query = """select symbol, count(*), min(date)::text, max(date)::text, arg_min(close, date), arg_max(close, date)
            from prices where universe = ? group by symbol order by symbol"""
        return home.sql(query, kind).rows()

    def returns(kind):
        query = "select round(100 * total_return, 2) from prices where universe = ? order by symbol, date"
        return home.sql(query, kind).to_series().to_list()

    def days(kind):
        return home.sql("select date from trading_days where universe = ? order by date", kind)["date"].to_list()

    def spells(kind):
        query = "select symbol, start_date::text, end_date::text from memberships where universe = ? order by all"
        return home.sql(query, kind).rows()

    for kind in ("date-column-each", "date-column-each-refused"):
        assert spans(kind) == [
            ("ALDR US Equity", 8, "2024-03-11", "2024-03-20", 49.27, 49.87),
            ("BRCH US Equity", 8, "2024-03-14", "2024-03-25", 78.61, 80.53),
        ]
    assert returns("adjustment-ignored")[3] == 1
    assert returns("crsp") == [None, 1, 0, 0, None, 1, 0, -1.98]
    assert (spells("fields-as-symbols"), returns("fields-as-symbols")[4]) == ([("ALDR", "2024-03-11", None)], 1)
    assert returns("returns-as-prices")[1:4] == [-2.02, 1.03, -0.41]
    assert spans("session-open-stamp")[0][1:4] == (10, "2024-04-08", "2024-04-19")
    assert len(days("filled-holidays")) == 11
    assert not {date(2023, 12, 25), date(2023, 12, 26), date(2024, 1, 1)} & set(days("filled-holidays"))
    for kind in ("sheet-as-symbol", "compressed"):
        assert [row[:2] for row in spans(kind)] == [("ALDR", 8), ("BRCH", 8)]
    assert [(row[0], *row[3:5]) for row in spans("exchange-day-file")] == [
        ("ALDRMILL", "2024-03-14", 212.85),
        ("BRCHFIN", "2024-03-14", 47.55),
        ("BRCHFIN.N2", "2024-03-14", 1000.2),
    ]
    assert spans("date-column-name")[0][1:5] == (6, "2024-03-11", "2024-03-16", 49.27)
    assert spans("early-unix-time")[0][1:4] == (6, "1962-05-14", "1962-05-21")
    assert len(days("last-day-in")) == 130
    assert spells("last-day-in")[1:4] == [(symbol, "2024-01-02", None) for symbol in ("BRCH", "CEDR", "DGWD")]
    assert spells("members-layouts") == [
        ("ALDR", "2024-01-02", None),
        ("BRCH", "2024-01-02", "2024-04-18"),
        ("CEDR", "2024-04-18", None),
    ]
    summary = " ".join(run.stdout.split())
    assert "One series under two symbols, and so counted twice: ALDN and ALDR" in summary
    assert "the closes are adjusted by RET, CFACPR" in summary
