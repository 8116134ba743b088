"""Works out who may read all of a home's books, and holds the files of earlier runs to that."""

from functools import reduce
from operator import and_
from pathlib import Path

from duckdb import DuckDBPyConnection

from eigenmart.warehouse.access import EVERYONE, Readers, admitted, hand_over, readers_of, restrict, set_access
from eigenmart.warehouse.sql_files import read_sql

KEPT_FOLDER = Path("kept", "positions")


def book_readers(home: Path, release: DuckDBPyConnection | None = None, target: Path | None = None) -> Readers:
    """Returns who may read every book, those that have left the settings included, since past runs still show them.

    Given a release, the files that its settings name count too, with the permissions that they have now. `target` is a
    folder outside the home, where the private folders above the home give no protection.
    """
    found = [recorded_readers(folder) for folder in (home / KEPT_FOLDER).glob("universe-*/book-*")]
    for (name,) in release.sql(read_sql("queries/books/named_files")).fetchall() if release else ():
        try:
            found.append(readers_of(home / name, home))
        except PermissionError:  # The file lies in a folder that is closed to this account.
            found.append(Readers())
        except OSError:  # The file is gone, and its record stands for it.
            continue
    if found and target:
        found += [readers_of(folder, target) for folder in (home, home / "releases")]
    return reduce(and_, found, EVERYONE)


def recorded_readers(book_folder: Path) -> Readers:
    """Returns who could read a book's file when it was last seen. The book's latest record has those permissions."""
    latest = max(book_folder.glob("*.json"), key=lambda record: record.name, default=None)
    return admitted(latest) if latest else EVERYONE


def restrict_earlier_files(home: Path, release: DuckDBPyConnection) -> list[Path]:
    """Brings what earlier runs wrote under today's rules, and returns the files that this account cannot restrict."""
    readers, too_open = book_readers(home, release), []
    for pattern in ("releases/*/", "releases/*/*", "report.html", "report-[0-9]*.html"):
        for path in home.glob(pattern):
            if path.is_symlink() or path.is_relative_to(home / "releases" / "draft"):
                continue
            if path.is_dir():
                set_access(path, home, EVERYONE, is_writable=True)
                continue
            hand_over(path, home, readers)
            try:
                restrict(path, readers & admitted(path))
            except PermissionError:
                too_open.append(path)
    return too_open
