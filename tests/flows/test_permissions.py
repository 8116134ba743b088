"""Nothing that holds a book is more readable than the book's file, and several accounts can share a home."""

import os
import subprocess

import pytest
from homes import random_walks
from systems import as_account

from eigenmart.report.writing import write_report
from eigenmart.warehouse.export import export

pytestmark = pytest.mark.slow

BOOK = "年金基金" * 7 + "口座"
SETTINGS = f'[universes.u]\nprices = "prices.csv"\nholdings."{BOOK}".file = "book.csv"\n[report]\n'
SERVICE, COLLEAGUE, TEAM = 54_321, 54_322, 54_323


@pytest.fixture
def desk(home):
    home.write("prices.csv", random_walks(list("ABCDE"), 80)).settings(SETTINGS)
    return home.write("book.csv", "symbol,weight\nA,0.6\nB,0.4\n")


def modes_for_others(folder):
    """Returns the permissions of the group and of everyone on any file that a run or an export has written."""
    patterns = ("releases/*/*", "kept/**/*", "report*.html", "out/*")
    return {path.stat().st_mode & 0o044 for own in patterns for path in folder.glob(own) if path.is_file()}


def test_every_output_follows_the_permissions_of_the_books_file(desk):
    book = desk.path / "book.csv"
    desk.run()
    assert modes_for_others(desk.path) == {0o044}
    for mode in (0o640, 0o600):
        book.chmod(mode)
        desk.run()
        write_report(desk.path, 1)
        export(desk.path, desk.path / "out", "csv", None, ["book_returns"])
        assert modes_for_others(desk.path) == {mode & 0o044}
    assert (desk.path / ".cache").stat().st_mode & 0o077 == 0

    # Past runs still show a book that has left the settings.
    desk.settings(SETTINGS.replace("holdings", "# holdings")).run()
    assert modes_for_others(desk.path) == {0}

    book.chmod(0o644)
    desk.settings(SETTINGS).run()
    assert (desk.path / "warehouse.duckdb").stat().st_mode & 0o777 == 0o444


def test_an_export_out_of_a_private_home_is_private(desk, tmp_path):
    desk.path.chmod(0o700)
    desk.run()
    [file] = export(desk.path, tmp_path / "out", "csv", None, ["book_returns"])
    assert file.stat().st_mode & 0o077 == 0


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_gives_a_private_books_owner_all_that_holds_the_book(desk):
    os.chown(desk.path, 0, TEAM)
    desk.path.chmod(0o2770)
    os.chown(desk.path / "book.csv", SERVICE, SERVICE)
    (desk.path / "book.csv").chmod(0o600)
    desk.run()
    desk.run()
    paths = [desk.path / "report.html", *desk.path.glob("releases/*/*"), *desk.path.glob("kept/**/*")]
    assert {(path.stat().st_uid, path.stat().st_mode & 0o077) for path in paths if path.is_file()} == {(SERVICE, 0)}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_hands_nothing_to_an_account_that_cannot_read_the_book(desk):
    def owners():
        paths = [desk.path / "report.html", *desk.path.glob("releases/*/warehouse*"), *desk.path.glob("kept/**/*.*")]
        return {path.stat().st_uid for path in paths}

    os.chown(desk.path, SERVICE, SERVICE)
    (book := desk.path / "book.csv").chmod(0o600)
    os.chown(book, COLLEAGUE, COLLEAGUE)
    desk.run()
    assert owners() == {0}
    os.chown(book, SERVICE, SERVICE)
    desk.run()
    assert owners() == {SERVICE}


def test_a_chmod_of_the_book_counts_before_the_next_run(desk):
    desk.run()
    (desk.path / "book.csv").chmod(0o600)
    files = [write_report(desk.path), *export(desk.path, desk.path / "out", "csv", None, ["book_returns"])]
    assert {file.stat().st_mode & 0o077 for file in files} == {0}


def test_a_chmod_of_the_report_lasts(desk):
    desk.run()
    (report := desk.path / "report.html").chmod(0o600)
    desk.path.chmod(0o775)
    desk.run()
    assert {path.stat().st_mode & 0o777 for path in (report, write_report(desk.path, 1))} == {0o600}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root to act as other accounts")
def test_root_the_service_and_a_colleague_take_turns(desk):
    for path in (desk.path, *desk.path.iterdir()):
        os.chown(path, SERVICE, TEAM)
    desk.path.chmod(0o770)
    (desk.path / "book.csv").chmod(0o640)
    environment = os.environ | {"PREFECT_API_URL": "", "HOME": str(desk.path)}
    environment.pop("PREFECT_HOME", None)
    for number, user in enumerate((0, SERVICE, COLLEAGUE, SERVICE), start=1):
        command = [*(as_account(user, TEAM) if user else []), *desk.argv("run")]
        ended = subprocess.run(command, env=environment, cwd=desk.path, capture_output=True, text=True)
        assert (ended.returncode, f"Run {number} is published" in ended.stdout) == (0, True), ended
        outputs = [desk.path / name for name in ("warehouse.duckdb", "report.html", f"releases/journal/{number}.json")]
        assert {(path.stat().st_uid, path.stat().st_gid) for path in outputs} == {(user or SERVICE, TEAM)}
        assert modes_for_others(desk.path) == {0o040}
        folders = [*desk.path.glob("releases/**/"), *desk.path.glob("kept/**/")]
        assert {(folder.stat().st_gid, folder.stat().st_mode & 0o070) for folder in folders} == {(TEAM, 0o070)}
    assert sorted(path.name for path in (desk.path / "releases").iterdir()) == ["3", "4", "journal", "lock"]
