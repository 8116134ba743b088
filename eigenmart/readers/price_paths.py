"""Which files the paths, folders and globs in `prices` name."""

import glob
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from eigenmart.errors import UserError
from eigenmart.readers.archives import PACKED, plain_name
from eigenmart.readers.grids import SUFFIXES
from eigenmart.readers.limits import refuse_many_bytes, refuse_many_files, refuse_many_small_files
from eigenmart.readers.price_notes import PriceNotes
from eigenmart.readers.refusals import Refusals, collecting

# The folder of the home in which copies of positions files are kept. They would pass for prices.
KEPT_FOLDER = "kept"
_ENDINGS = (*SUFFIXES, *PACKED)


def find_files(patterns: Sequence[str], base: Path, notes: PriceNotes, refusals: Refusals = None) -> list[Path]:
    files: dict[Path, None] = {}
    others: dict[Path, None] = {}
    for pattern in patterns:
        with collecting(refusals):
            found, matches = _match(pattern, base)
            files |= dict.fromkeys(found)
            others |= dict.fromkeys(matches)
    if not files:
        raise UserError("`prices` names no file. Give it a file, a folder or a glob.")
    refuse_many_files(len(files), "`prices` names")
    sizes = [file.stat().st_size for file in files]
    refuse_many_small_files(sizes, "`prices` names")
    refuse_many_bytes(sum(sizes))
    for file in sorted(others.keys() - files.keys()):
        notes.pass_over(file)
    return list(files)


def _match(pattern: str, base: Path) -> tuple[list[Path], list[Path]]:
    """Returns the data files that the pattern names, and all the files that it names."""
    pattern = str(Path(pattern).expanduser()) if pattern.startswith("~/") or pattern == "~" else pattern
    path = base / pattern
    if path.is_file():
        return [path], [path]
    # Brackets in the name of an existing folder are not a pattern.
    root = next(folder for folder in (path, *path.parents) if folder.is_dir())
    inside = "**" if root == path else str(path.relative_to(root))
    kept = (base / KEPT_FOLDER).resolve()
    matches = _glob(inside, root, kept)
    if "**" not in inside:
        matches += [file for folder in matches if folder.is_dir() for file in _glob("**", folder, kept)]
    matches = sorted(file for file in matches if file.is_file() and not file.name.startswith("~$"))
    found = [file for file in matches if is_data(file, path.suffix, *PACKED)]
    if not found and root.resolve().is_relative_to(kept):
        raise UserError(f"{kept} is where Eigenmart keeps positions files. Move the prices to another folder.")
    if not found:
        problem = "holds no CSV, Parquet, xlsx or zip file" if root == path else "matches no file"
        problem = problem if root == path or glob.escape(inside) != inside else "does not exist"
        raise UserError(f"{path} {problem}. Check the path in `prices`.")
    return found, matches


def _glob(pattern: str, folder: Path, kept: Path) -> list[Path]:
    """Unlike `Path.glob`, this leaves hidden files and folders out. It also leaves out all that is under `kept`."""

    @cache
    def is_kept(parent: Path) -> bool:
        return (folder / parent).resolve().is_relative_to(kept)

    names, n_files, subject = [], 0, f"{folder / pattern} matches"
    for name in glob.iglob(pattern, root_dir=folder, recursive=True):  # noqa: PTH207
        if is_kept(Path(name).parent):
            continue
        names.append(name)
        # Counted as they come, since the folder may hold millions.
        n_files += name.lower().endswith(_ENDINGS)
        refuse_many_files(n_files, subject)
    return [folder / name for name in names]


def is_data(file: Path, *other_suffixes: str) -> bool:
    """A compressed file counts by the name within, so that prices.csv.gz does and backup.tar.gz does not."""
    inner = plain_name(file)
    suffixes = SUFFIXES | {suffix.lower() for suffix in other_suffixes if suffix}
    is_wanted = file.suffix.lower() in suffixes and (inner == file or inner.suffix.lower() in {"", *SUFFIXES})
    return is_wanted and inner.stem.lower() not in ("readme", "license")
