"""A release of an older format is read by today's queries before any run has migrated it."""

import tarfile
from datetime import date
from pathlib import Path

import pytest
from homes import Home

import eigenmart
from eigenmart.cli.orders import print_orders
from eigenmart.cli.query import print_query
from eigenmart.cli.risk import Question, answer
from eigenmart.cli.status import read_status
from eigenmart.errors import UserError
from eigenmart.report.summary import summarize
from eigenmart.report.writing import write_report
from eigenmart.warehouse import catalog

pytestmark = pytest.mark.slow


def released(folder, version):
    with tarfile.open(Path(__file__).parents[1] / f"data/format_{version}_home.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return Home(folder)


@pytest.mark.parametrize("version", [1, 2])
def test_it_has_todays_tables_and_views_and_stays_as_it_is(tmp_path, capsys, version):
    home = released(tmp_path, version)
    before = (home.path / "warehouse.duckdb").read_bytes()
    with eigenmart.open(home.path, run=2) as warehouse:
        for name, relation in catalog.published().items():
            assert warehouse.sql(f"describe {name}")["column_name"].to_list() == [own.name for own in relation.columns]
        assert warehouse.sql("select max(run_id) from runs").item() == 2
    assert "u: data through 2021-02-0" in read_status(home.path, date(2021, 2, 4))[0]
    assert "u: data through 2021-02-0" in summarize(home.path)
    assert "Your books" in write_report(home.path).read_text()
    print_query(home.path, "select version, (select count(*) from book_checks) as n from warehouse_format", "csv")
    assert capsys.readouterr().out == f"version,n\n{version},0\n"
    with pytest.raises(UserError, match="reads only the warehouse"):
        print_query(home.path, f"from '{home.path}/prices.csv'", "csv")
    assert (home.path / "warehouse.duckdb").read_bytes() == before


def test_the_books_of_format_2_have_limit_states_and_orders(tmp_path, capsys):
    home = released(tmp_path, 2)
    with eigenmart.open(home.path) as warehouse:
        book = warehouse.book("fund")
        # Its written call has no delta.
        stored = warehouse.sql("from limit_usage where date = '2021-02-03'")
        assert set(book.limits()["state"]) == set(stored["state"]) == {"not checked"}
        assert "limits" in [section.name for section in answer(book, Question([], [], [], [], [], None))]
    print_orders(home.path, "fund", None, None, [], "table")
    assert "Left alone: A (it may cover an option or a future)" in capsys.readouterr().out
