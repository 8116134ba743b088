"""Files of attributes that hold several series, or whose dates name periods, and the lines that answer for them."""

import re
import tomllib
from datetime import date

import pytest

from eigenmart.errors import UserError
from eigenmart.readers import read_attributes
from eigenmart.settings.universe import UniverseSettings


def read(path, **options):
    return read_attributes(path, **options).sort("symbol", "attribute", "date")


def answers(path, cause):
    """Returns what is read with each line that the refusal offers."""
    with pytest.raises(UserError, match=cause) as refusal:
        read(path)
    lines = re.findall(r"as (\{ file.*?\} \})", str(refusal.value))
    entries = [UniverseSettings(prices="p", **tomllib.loads(f"attributes = {line}")).attributes[0] for line in lines]
    return (read(path, columns=entry.columns, where=entry.where) for entry in entries)


def test_restated_rows_do_not_look_ahead(save):
    text = (
        "ticker,dimension,datekey,reportperiod,revenue\nA,ARQ,2024-02-14,2023-12-31,250\n"
        "A,MRQ,2023-12-31,2023-12-31,250\nA,ARQ,2024-05-08,2024-03-31,310\nA,MRQ,2024-03-31,2024-03-31,310\n"
    )
    chosen, everything = answers(save(text), "column dimension tells apart: ARQ, MRQ. Rows of MRQ are dated by")
    assert chosen.select("date", "value").rows() == [(date(2024, 2, 14), 250), (date(2024, 5, 8), 310)]
    assert len(everything) == 4


def dated(header, kinds, values):
    days = ["2023-08-08", "2023-11-07", "2024-02-14", "2024-05-08"]
    rows = (f"A,{day},{kind},{value}\n" for day, kind, value in zip(days, kinds.split(), values, strict=True))
    return f"symbol,filed,{header},revenue\n" + "".join(rows)


@pytest.mark.parametrize(
    ("header", "kinds"),
    [
        ("fp", "Q2 Q3 FY Q1"),
        ("period", "Q2 Q3 FY Q1"),
        ("period", "2023Q2 2023Q3 FY2023 2024Q1"),
        ("form", "10-Q 10-Q 10-K 10-Q"),
        ("Report Type", "Quartal Quartal Jahr Quartal"),
        ("qtrs", "1 1 4 1"),
    ],
)
def test_yearly_and_quarterly_revenue_do_not_alternate(save, header, kinds):
    chosen, _ = answers(save(dated(header, kinds, [100, 105, 410, 110])), f"column {header} tells apart")
    assert chosen.filter(attribute="revenue")["value"].to_list() == [100, 105, 110]


def test_periods_of_different_lengths_are_told_apart_by_their_first_day(save):
    text = (
        "symbol,filed,start,end,tag,val\nA,2023-11-07,2023-07-01,2023-09-30,sales,100\n"
        "A,2024-02-14,2023-01-01,2023-12-31,sales,410\nA,2024-02-14,,2023-12-31,assets,900\n"
        "A,2024-05-08,2024-01-01,2024-03-31,sales,110\n"
    )
    chosen, _ = answers(save(text), "column months tells apart: 12, 3")
    assert chosen["value"].to_list() == [900, 100, 110]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("symbol,known,scope,eps\nA,2024-02-14,group,2\nA,2024-02-14,parent,3\n", [2]),
        ("symbol,known,scope,item,value\nA,2024-02-14,group,eps,2\nA,2024-02-14,parent,eps,3\n", [2]),
        (
            "symbol,known,state,eps\nA,2023-12-31,restated,1\nA,2024-02-14,first,2\nA,2024-03-31,restated,3\n"
            "A,2024-05-08,first,4\nA,2024-06-30,restated,5\n",
            [2, 4],
        ),
        (
            "symbol,known,period,scope,eps\nA,2024-02-14,2023Q4,group,2\nA,2024-02-20,2023Q4,parent,1\n"
            "A,2024-05-08,2024Q1,group,4\nA,2024-05-15,2024Q1,parent,3\n",
            [2, 4],
        ),
    ],
)
def test_any_column_that_tells_series_apart_is_a_question(save, text, values):
    assert next(answers(save(text), "several series"))["value"].to_list() == values


@pytest.mark.parametrize(
    "text",
    [
        dated("form", "10-Q 10-Q 10-K 10-Q", [100, 105, 108, 110]),
        dated("fp", "Q2 Q3 Q4 Q1", [100, 105, 410, 110]),
        dated("name", "Old Old New New", [100, 105, 410, 420]),
        dated("rating", "sell buy sell buy", [1, 5, 1, 5]),
        "symbol,known,rating,target\nA,2023-03-31,Buy,30\nA,2023-06-30,Buy,31\nA,2023-07-12,Hold,29\n"
        "A,2023-08-15,Sell,20\n",
        "symbol,filed,period,form,eps\nA,2023-11-07,2023Q3,10-Q,2\nA,2023-12-05,2023Q3,10-Q/A,1\n"
        "A,2024-02-14,2023Q4,10-Q,2\nA,2024-05-08,2024Q1,10-Q,2\n",
        "symbol,known,frequency,eps\nA,2024-02-14,Q,1\nA,2024-05-08,Q,1\nB,2024-02-14,A,4\nB,2025-02-14,A,4\n",
    ],
)
def test_a_column_that_only_describes_one_series_is_no_question(save, text):
    assert len(read(save(text))) == 4


def in_turns(header, kinds, levels):
    """Returns twelve rising rows that go through the kinds in turn, each kind at its level."""
    turns = list(zip(kinds.split(), levels, strict=True)) * 12
    rows = (f"A,{2012 + n}-02-14,{kind},{level + n}\n" for n, (kind, level) in enumerate(turns[:12]))
    return f"symbol,known,{header},revenue\n" + "".join(rows)


@pytest.mark.parametrize(
    ("header", "kinds"),
    [("fp", "FY H1"), ("type", "Final Interim"), ("model", "lstm xgb"), ("kind", "Actual Estimate")],
)
def test_kinds_that_take_turns_with_their_own_numbers_are_a_question(save, header, kinds):
    chosen, everything = answers(save(in_turns(header, kinds, [100, 60])), f"column {header} tells apart")
    assert chosen["value"].to_list() == [100, 102, 104, 106, 108, 110]
    assert len(everything) == 12


@pytest.mark.parametrize(
    ("header", "kinds", "levels"),
    [
        ("type", "Final Interim", [100, 100]),
        ("fp", "H1 H2", [60, 100]),
        ("fp", "Q1 Q2 Q3 Q4", [60, 60, 60, 100]),
        ("rating", "Buy Buy Buy Buy Sell Sell Sell Sell", [100] * 4 + [60] * 4),
    ],
)
def test_balances_seasons_and_lasting_ratings_are_one_series(save, header, kinds, levels):
    assert len(read(save(in_turns(header, kinds, levels)))) == 12


@pytest.mark.parametrize(("where", "cause"), [({"fq": "Q1"}, "no such column"), ({"fp": "H1"}, "has FY, Q1, Q2, Q3")])
def test_a_choice_that_the_file_lacks_is_refused(save, where, cause):
    with pytest.raises(UserError, match=cause):
        read(save(dated("fp", "Q2 Q3 FY Q1", [1, 1, 4, 1])), where=where)


def with_dates(header, days):
    return f"symbol,{header}\n" + "".join(f"A,{day},{n}\n" for n, day in enumerate(days.split()))


@pytest.mark.parametrize(
    ("header", "days", "what"),
    [
        ("date,eps", "2023-10-01 2024-01-01 2024-04-01", "starts"),
        ("date,eps", "2024-01-01", "starts"),
        ("date,score", "2024-02-01 2024-03-01 2024-04-01", "starts"),
        ("date,assets", "2023-10-31 2024-01-31 2024-04-30", "ends"),
        ("date,assets", "2023-10-28 2024-02-03 2024-04-27", "ends"),
        *(
            (f"date,{name}", "2024-01-31 2024-02-29 2024-03-31 2024-04-30", "ends")
            for name in ("revenue", "revenue_usd", "Revenue (m)", "total_assets", "netIncome")
        ),
    ],
)
def test_a_bare_date_that_names_a_period_is_a_question(save, header, days, what):
    [rows] = answers(save(with_dates(header, days)), f"the {what} of periods")
    assert list(map(str, rows["date"])) == days.split()


@pytest.mark.parametrize(
    ("header", "days"),
    [
        ("date,score", "2024-01-31 2024-02-29 2024-03-31 2024-04-30"),
        ("date,score", "2024-04-01 2024-05-01 2024-06-03 2024-07-01"),
        ("date,earnings_yield", "2024-01-31 2024-02-29 2024-03-31 2024-04-30"),
        ("date,score", "2024-03-01"),
        ("date,eps", "2023-10-26 2024-01-25 2024-04-30"),
        ("effective date,weight", "2024-01-01 2024-04-01"),
        ("known,eps", "2024-01-01 2024-04-01"),
    ],
)
def test_dates_that_can_be_the_days_known_are_no_question(save, header, days):
    assert len(read(save(with_dates(header, days)))) == len(days.split())
