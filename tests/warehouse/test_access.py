"""Who can read a user's file, and the permissions of what is made from it."""

import os

import pytest

from eigenmart.warehouse.access import EVERYONE, Readers, make_folder, readers_of, replacing, restrict

NOBODY, GROUP = Readers(), Readers(group=os.getegid())


def mode_of(path):
    return path.stat().st_mode & 0o777


@pytest.mark.parametrize(
    ("folder_mode", "file_mode", "readers"),
    [
        (0o755, 0o644, EVERYONE),
        (0o755, 0o640, GROUP),
        (0o755, 0o600, NOBODY),
        (0o755, 0o604, NOBODY),
        (0o750, 0o644, GROUP),
        (0o700, 0o644, NOBODY),
    ],
)
def test_a_private_folder_hides_a_file_unless_the_home_is_in_it_too(tmp_path, folder_mode, file_mode, readers):
    (folder := tmp_path / "broker").mkdir()
    (file := folder / "positions.csv").touch()
    folder.chmod(folder_mode)
    file.chmod(file_mode)
    (link := tmp_path / "link.csv").symlink_to(file)
    assert readers_of(file, tmp_path / "home") == readers_of(link, tmp_path / "home") == readers
    assert readers_of(file, folder / "home") == {0o644: EVERYONE, 0o640: GROUP}.get(file_mode, NOBODY)


def test_files_of_two_groups_leave_only_the_owner():
    assert (Readers(group=1) & Readers(group=2), GROUP & EVERYONE, GROUP & NOBODY) == (NOBODY, GROUP, NOBODY)


def test_a_group_that_the_file_cannot_be_given_to_gets_no_access(tmp_path):
    (file := tmp_path / "file").touch()
    restrict(file, Readers(group=54_321), 0o644)
    assert (file.stat().st_gid == 54_321, mode_of(file)) in ((True, 0o640), (False, 0o600))


@pytest.mark.parametrize(
    ("home_mode", "umask", "modes"),
    [(0o755, 0o022, (0o755, 0o644)), (0o755, 0o077, (0o700, 0o600)), (0o775, 0o077, (0o770, 0o640))],
)
def test_the_umask_holds_except_for_a_group_that_may_write_to_the_home(tmp_path, home_mode, umask, modes):
    tmp_path.chmod(home_mode)
    before, file = os.umask(umask), tmp_path / "a/b/file"
    try:
        make_folder(file.parent, tmp_path)
        with replacing(file, tmp_path, EVERYONE) as opened:
            opened.write(b"whole")
    finally:
        os.umask(before)
    assert (mode_of(tmp_path), mode_of(tmp_path / "a"), mode_of(file)) == (home_mode, *modes)
    assert list(file.parent.iterdir()) == [file]
