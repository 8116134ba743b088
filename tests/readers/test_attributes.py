from datetime import date

import polars as pl
import pytest

from eigenmart.errors import UserError
from eigenmart.readers import read_attributes

FEB, MAY = date(2024, 2, 15), date(2024, 5, 14)
CLEAN = [("A", "market_cap", FEB, 1.5e9), ("A", "p_e", FEB, -12.5), ("A", "p_e", MAY, 8), ("B", "market_cap", MAY, 2e6)]


def read(tmp_path, text, **options):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    return sorted(read_attributes(tmp_path / "a.csv", **options).rows())


@pytest.mark.parametrize(
    "text",
    [
        "symbol,date,market_cap,p_e\nA,2024-02-15,1500000000,-12.5\nA,2024-05-14,,8\nB,2024-05-14,2e6,inf\n",
        "Ticker,Name,CIK,Filed,MktCap,P/E\nA,Al,7,02/15/2024,$1.5B,(12.5)\n"
        'A,Al,7,05/14/2024,N/A,8\nB,Bo,9,05/14/2024,"2,000,000",-\n',
        ";symbol;Datum;Market Cap;P/E\n0;A;15.02.2024;1.500.000.000;-12,5\n"
        "1;A;14.05.2024;;8\n2;B;14.05.2024;2.000.000;\n",
        "symbol,date,field,value\nA,20240215,Market Cap,1.5e9\nA,20240215,P/E,-12.5\n"
        "A,20240514,P/E,8\nB,20240514,mcap,2e6\n",
        # The filing's day counts, and not the period's. Its figures of a year before are no news.
        "symbol,date,period end,filing date,market cap,p/e\nA,2023-12-31,2023-12-31,2024-02-15,1.5e9,-12.5\n"
        "A,2023-03-31,2023-03-31,2024-05-14,,99\nA,2024-03-31,2024-03-31,2024-05-14,,8\nB,,,2024-05-14,2e6,\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_numbers(tmp_path, text):
    assert read(tmp_path, text) == CLEAN


def test_parquet_keeps_its_types(tmp_path):
    rows = pl.DataFrame(CLEAN, ["symbol", "name", "known", "value"], orient="row").pivot(
        "name", index=["symbol", "known"]
    )
    rows.with_columns(tags=[1, 2], momentum_21=1.0, lag=pl.duration(days=1)).write_parquet(tmp_path / "a.parquet")
    notes = []
    assert sorted(read_attributes(tmp_path / "a.parquet", note=notes.append).rows()) == CLEAN
    assert notes[0].endswith("tags, momentum_21, lag.")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("symbol,market_cap\nA,1\n", "does not say when its numbers were known"),
        ("symbol,fiscalDateEnding,eps\nA,2024-03-31,1\n", "does not say when its numbers were known"),
        ("symbol,date,eps\nA,2023-12-30,1\nA,2024-03-31,2\n", "ends of quarters"),
        ("symbol,filed,period end,eps\nA,2024-01-31,2024-01-31,1\n", "ends of quarters"),
        ("symbol,date,pe,eps\nA,2024-03-01,9,\nA,2024-03-04,9,\nA,2024-03-31,9,1\n", "Most dates of eps"),
        ("symbol,date,eps\nA,2024-02-15,1\nA,,2\n", "line 3, column date: the date is missing"),
        ("symbol,date,eps\nA,2024-02-15,1\nA,2024-02-15,2\n", "line 2 and 3 disagree"),
        (
            "symbol,date,eps\nA,2024-02-15,1\nB,2024-02-15,2\nC,2024-02-15,one\n",
            "line 4, column eps: 'one' is not a number",
        ),
        ("symbol,date,P/E,p e\nA,2024-02-15,1,2\n", "columns 3 and 4 are both 'p_e'"),
        ("symbol,date,rating\nA,2024-02-15,buy\n", "no column of numbers"),
    ],
)
def test_what_is_in_doubt_or_would_look_ahead_is_refused(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize("header", ["known,eps", "date,market_cap"])
def test_the_ends_of_quarters_are_taken_where_they_can_be_the_days_known(tmp_path, header):
    assert len(read(tmp_path, f"symbol,{header}\nA,2023-12-31,1\nA,2024-03-31,2\n")) == 2


@pytest.mark.parametrize(
    ("header", "new", "old"),
    [("period", "2024Q1", "Q1 2023"), ("date", "2024-03-31", "2023-03-31"), ("end", "2023", "2022")],
)
def test_a_restated_period_is_no_news_and_an_odd_one_hides_nothing(tmp_path, header, new, old):
    text = (
        f"symbol,filed,{header},eps\nA,2024-02-15,2034-01-01,1\nA,{MAY},{new},2\nA,2024-06-03,{old},3\nB,{MAY},TTM,4\n"
    )
    assert [row[-1] for row in read(tmp_path, text)] == [1, 2, 4]
