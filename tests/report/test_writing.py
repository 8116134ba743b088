"""Writing the file, for the latest run and for earlier ones."""

import re

import numpy as np
import pytest
from next_night import DAY_BEFORE, next_night

from eigenmart.errors import UserError
from eigenmart.report.queries import ReportQueries
from eigenmart.report.screens import correlations
from eigenmart.report.writing import write_report
from eigenmart.warehouse import journal
from eigenmart.warehouse.releases import open_release


@pytest.fixture(scope="module")
def demo(demo_home, planted_copy):
    return planted_copy(demo_home)


def screens(path):
    page = path.read_text(encoding="utf-8")
    without_notices = re.sub(r'<div class="notice plain">.*?</div>', "", page, flags=re.DOTALL)
    # Sums differ in their last digits from one query to the next.
    return re.sub(r"(\.\d{9})\d+", r"\1", re.search("<section.*</section>", without_notices, re.DOTALL)[0]).split()


@pytest.mark.slow
def test_an_earlier_run_reads_as_it_did_on_its_day(demo_home, demo, planted_copy):
    later = planted_copy(next_night(demo_home))
    latest = (later.path / "report.html").read_bytes()
    earlier = write_report(later.path, 1)
    assert earlier == later.path / "report-1.html"
    assert screens(earlier) == screens(demo.path / "report.html")
    assert "There are later runs." in earlier.read_text(encoding="utf-8")
    assert (later.path / "report.html").read_bytes() == latest


def test_a_run_that_publishes_nothing_says_so_on_the_last_page(demo, planted_copy):
    home = planted_copy(demo)
    assert '<div class="good">' in (home.path / "report.html").read_text(encoding="utf-8")
    home.settings('[universes.demo]\nprices = "<gone>.csv"\n[report]')
    with pytest.raises(UserError, match="does not exist"):
        home.run()
    page = (home.path / "report.html").read_text(encoding="utf-8")
    assert re.search("Run 2, started .* UTC, failed. This page is still that of run 1.", page)
    assert re.search("<li>demo: .*&lt;gone&gt;.csv does not exist", page)
    assert '<div class="good">' not in page


def test_what_failed_after_the_release_is_told_of(demo, planted_copy, monkeypatch):
    monkeypatch.setattr("eigenmart.report.writing.render_page", lambda _, run, *__: f"{run['status']}: {run['error']}")
    home = planted_copy(demo)
    entry = journal.read(home.path, 1)
    entry.add_error("The mirror FAILED.")
    journal.record(home.path, entry)
    assert write_report(home.path).read_text(encoding="utf-8") == "partial: The mirror FAILED."


@pytest.mark.parametrize("run_id", [0, 2, -1])
def test_an_unknown_run_is_refused(demo, run_id):
    with pytest.raises(UserError, match=f"Run {run_id} is unknown, failed or pruned. The latest is 1"):
        write_report(demo.path, run_id)
    assert not (demo.path / f"report-{run_id}.html").exists()


def test_a_home_with_no_warehouse_is_refused(home):
    with pytest.raises(UserError, match="There is no warehouse"):
        write_report(home.path)


def test_a_page_that_cannot_be_written_leaves_no_draft(demo, planted_copy, monkeypatch):
    monkeypatch.setattr("eigenmart.report.writing.render_page", lambda *_: "page")
    home = planted_copy(demo)
    (home.path / "report.html").unlink(missing_ok=True)
    (home.path / "report.html").mkdir()
    with pytest.raises(UserError, match="Cannot write"):
        write_report(home.path)
    assert list(home.path.glob(".report*")) == []


@pytest.mark.parametrize("size", [1, 5])
def test_correlations_worked_out_for_a_large_study_equal_stored_ones(demo, size):
    with open_release(demo.path) as connection:
        queries = ReportQueries(connection).given(universe="demo", study="returns", day=DAY_BEFORE)
        leaves = queries.frame("leaves")["variable"].to_list()
        stored = correlations._stored_matrix(queries.frame("correlations"), leaves)
        returns = correlations._standard_returns(queries, queries.rows("studies")[0])
    groups = [slice(start, start + size) for start in range(0, len(stored), size)]
    means = [[stored[rows, columns].mean() for columns in groups] for rows in groups]
    np.testing.assert_allclose(correlations._block_products(returns, size), means, atol=1e-6)
