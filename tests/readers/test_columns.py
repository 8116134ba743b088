"""Every reader takes a setting for its columns, and a refusal of a header offers a line that works when copied."""

import re
import tomllib
from datetime import date

import pytest

from eigenmart.errors import UserError
from eigenmart.readers import read_attributes, read_members, read_overrides, read_rates, read_renames, read_sectors
from eigenmart.settings.universe import UniverseSettings

DAY = date(2024, 2, 5)


def read_pairs(path, **options):
    quotes = read_rates(path, "USD", **options)
    return {"".join(pair): rates.rate.tolist() for pair, rates in quotes.items()}


def offered_columns(reader, path, setting, headers=(), **options):
    """Returns the columns of the first line that the refusal offers, with `headers` in place of the dots."""
    with pytest.raises(UserError) as refusal:
        reader(path, **options)
    pattern = r"as (\{ file.*?\} \})" if setting == "attributes" else rf"set {setting} = (\{{.*?\}})"
    line = f"{setting} = {re.search(pattern, str(refusal.value))[1]}"
    for header in headers:
        line = line.replace("...", header, 1)
    value = getattr(UniverseSettings(prices="p.csv", **tomllib.loads(line)), setting)
    return value[0].columns if setting == "attributes" else value


@pytest.mark.parametrize(
    ("reader", "setting", "text", "headers", "row"),
    [
        (
            read_sectors,
            "sectors_columns",
            "Papper,Grupp\nA,Energy\n",
            ["Papper", "Grupp"],
            ("A", None, None, "Energy", None, None, None),
        ),
        (
            read_sectors,
            "sectors_columns",
            "symbol,sector,sector\nA,Energy,Oil\n",
            [],
            ("A", None, None, "Energy", None, None, None),
        ),
        (read_members, "members_columns", "Papper,Dag\nA,2024-02-05\n", ["Papper", "Dag"], ("A", DAY, None)),
        (read_members, "members_columns", "symbol,start,Slut\nA,2024-02-05,2024-02-05\n", [], ("A", DAY, DAY)),
        (
            read_overrides,
            "overrides_columns",
            "symbol,Dag,Rätt\nA,2024-02-05,7\n",
            ["Dag", "Rätt"],
            ("A", DAY, 7, None, None, None),
        ),
        (read_renames, "renames_columns", "Förr,Nu,date\nA,B,2024-02-05\n", ["Förr", "Nu"], (DAY, "A", "B")),
        (read_attributes, "attributes", "Papper,known,eps\nA,2024-02-05,2\n", ["Papper"], ("A", "eps", DAY, 2)),
        (read_attributes, "attributes", "symbol,Dag,eps\nA,20240205,2\n", ["Dag"], ("A", "eps", DAY, 2)),
        (read_attributes, "attributes", "symbol,date,eps\nA,2024-03-28,2\n", [], ("A", "eps", date(2024, 3, 28), 2)),
        (read_attributes, "attributes", "symbol,known,eps,EPS\nA,2024-02-05,2,3\n", [], ("A", "eps", DAY, 2)),
    ],
)
def test_the_line_that_a_refusal_offers_reads_the_file(save, reader, setting, text, headers, row):
    columns = offered_columns(reader, save(text), setting, headers)
    assert reader(save(text), columns=columns).rows() == [row]


@pytest.mark.parametrize(
    ("text", "headers"),
    [
        ("observation_date,S0042\n2024-02-05,1.07\n2024-02-06,.\n", ["S0042"]),
        ("Dag,currency,Mitt\n2024-02-05,USD,1.07\n", ["Dag", "Mitt"]),
        ("date,currency,rate\n2024-02-05,USD,1.07\n", []),
    ],
)
def test_the_line_for_exchange_rates_reads_the_file(save, text, headers):
    columns = offered_columns(read_pairs, save(text), "fx_columns", headers)
    assert read_pairs(save(text), columns=columns) == {"EURUSD": [1.07]}


def test_a_refusal_names_every_role_that_a_missing_column_may_have(save):
    with pytest.raises(UserError, match="In place of close, write split or final_return if that is what"):
        read_overrides(save("Who,When,Ratio\nA,2024-02-05,4\n"))


def test_the_line_keeps_what_was_set_already(save):
    columns = offered_columns(read_sectors, save("P,G\nA,B\n"), "sectors_columns", ["G"], columns={"symbol": "P"})
    assert columns == {"symbol": "P", "sector": "G"}


def test_a_setting_overrules_the_usual_names_and_leaves_the_other_roles(save):
    path = save("Symbol,Local,Industry,Desk\nX1,A,Oil,Energy\n")
    rows = read_sectors(path, columns={"symbol": "local", "sector": 4})
    assert rows.select("symbol", "sector", "industry").rows() == [("A", "Energy", "Oil")]
    assert read_sectors(path, columns={"industry": ""}).select("sector", "industry").rows() == [("Oil", None)]


def test_a_file_with_no_header_takes_positions(save):
    rows = read_renames(save("A,B,2024-02-05\nC,D,2024-02-05\n"), columns={"symbol": 1, "new": 2, "date": 3})
    assert rows.rows() == [(DAY, "A", "B"), (DAY, "C", "D")]
    assert read_pairs(save("2024-02-05,1.07\n"), columns={"date": 1, "EURUSD": 2}) == {"EURUSD": [1.07]}
    notes = []
    read_sectors(save("A,Energy\nB,Energy\n"), columns={"symbol": 1, "sector": 2}, note=notes.append)
    assert "'A, Energy' is taken for the header" in notes[0]


@pytest.mark.parametrize(
    ("reader", "setting"),
    [(read_sectors, "sectors_columns"), (read_overrides, "overrides_columns"), (read_pairs, "fx_columns")],
)
def test_a_column_that_the_file_lacks_is_refused_under_the_name_of_its_setting(save, reader, setting):
    with pytest.raises(UserError, match=f"`{setting}` has date = 'Dag', but there is no such column"):
        reader(save("symbol,date,close,sector\nA,2024-02-05,1,B\n"), columns={"date": "Dag"})
