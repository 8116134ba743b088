"""Membership as index providers, Qlib and Wikipedia list it."""

from datetime import date

import pytest

from eigenmart.errors import UserError
from eigenmart.readers import read_members
from eigenmart.readers.member_changes import ALWAYS

JAN, MONDAY = date(2024, 1, 2), date(2024, 3, 18)
B_FOR_C = [("A", JAN, None), ("B", JAN, MONDAY), ("C", MONDAY, None)]


@pytest.mark.parametrize(
    "text",
    [
        "symbol,start,end\nA,2024-01-02,\nB,2024-01-02,2024-03-18\nC,2024-03-18,\n",
        "symbol,start,end\nA,2024-01-02,9999-12-31\nB,2024-01-02,2024-03-17\nC,2024-03-18,\n",
        "permno,start,ending\nA,2024-01-02,\nB,2024-01-02,2024-03-15\nC,2024-03-18,\n",
        "A\t2024-01-02\nB\t2024-01-02\t2024-03-17\nC\t2024-03-18\t\n",
        "date,ticker,action\n2024-03-18,C,Added\n2024-03-18,B,Removed\n2024-01-02,A,add\n2024-01-02,B,ADD\n",
        "A,2024-01-02,add\nB,2024-01-02,add\nB,2024-03-18,remove\nC,2024-03-18,add\n",
        'date,add,remove\n2024-01-02,"A, B",\n2024-03-18,C,B\nSource: my notes,,\n',
        "date,added_tickers,removed_tickers\n2024-01-02,\"['A', 'B']\",[]\n2024-03-18,['C'],['B']\n",
        'date,tickers\n2024-01-02,"A,B"\n2024-02-01,"A,B"\n2024-03-18,"A,C"\n',
        "con_code,trade_date,weight\nA,20240102,50\nB,20240102,50\nA,20240318,50\nC,20240318,50\n",
    ],
)
def test_layouts_give_the_same_spells(save, text):
    assert sorted(read_members(save(text)).rows()) == B_FOR_C


@pytest.mark.parametrize(
    "header",
    [
        "Effective Date,Added,Added,Removed,Removed,Reason\nEffective Date,Ticker,Security,Ticker,Security,Reason",
        "Date,Added,,Removed,,Reason\n,Ticker,Security,Ticker,Security,",
        "Date,Added_Ticker,Added_Security,Removed_Ticker,Removed_Security,Reason",
    ],
)
def test_a_list_of_only_the_changes_takes_the_others_for_members(save, header):
    notes = []
    path = save(f'{header}\n"March 18, 2024",C.A,"Cedar, Inc.",B,Birch,Bought.[4]\n')
    spells = read_members(path, others=["A", "B", "C-A"], note=notes.append)
    assert sorted(spells.rows()) == [("A", ALWAYS, None), ("B", ALWAYS, MONDAY), ("C.A", MONDAY, None)]
    assert notes[0].endswith("taken for a member from the start: B, A.")


def test_periods_join_up_across_a_holiday(save):
    rows = [f"{name},{span}\n" for name in "AB" for span in ("2023-07-03,2023-12-29", "2024-01-02,2024-03-17")]
    assert read_members(save("symbol,start,end\n" + "".join(rows)))["end"].to_list() == [JAN, MONDAY] * 2


def test_settings_say_what_the_file_cannot_show(save):
    path = save("who,first,last\nB,2024-01-02,2024-03-17\n")
    columns = {"symbol": "who", "start": "first", "end": 3}
    assert read_members(path, columns=columns, end="last day in").rows() == [("B", JAN, MONDAY)]
    path = save("symbol,start,end\nB,2024-01-02,2024-03-18\nC,2024-03-19,\n")
    assert read_members(path, end="first day out")["end"][0] == MONDAY


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,symbol,action\n2024-01-02,A,add\n2024-03-18,A,swap\n", "line 3, column action: this is neither"),
        ("date,symbol,action\n2024-01-02,A,add\n2024-03-18,A,add\n", "line 2 and 3: A is added on 2024-01-02 and"),
        ("symbol,date\nA,2024-01-02\nB,2024-03-18\n", "name the column start"),
        ("A\nB\n", "has no symbol column"),
    ],
)
def test_refusals(save, text, message):
    with pytest.raises(UserError, match=message):
        read_members(save(text))
