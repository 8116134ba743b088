"""Lets the signals file import the user's own modules."""

import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_INSTALLED = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


@contextmanager
def importing_from(folder: Path) -> Iterator[dict[str, bytes]]:
    """Yields a dictionary that afterwards has the source of each module of the user's from another folder.

    The modules in `folder` are forgotten at once, so that a pickle carries their code to Dask. The others may hold
    what cannot be pickled, so they stay imported.
    """
    known, writes_bytecode = set(sys.modules), sys.dont_write_bytecode
    sources: dict[str, bytes] = {}
    sys.path.append(str(folder))
    sys.dont_write_bytecode = True  # Bytecode is stale after two edits in one second.
    try:
        yield sources
    finally:
        sys.path.remove(str(folder))
        sys.path_importer_cache.pop(str(folder), None)
        sys.dont_write_bytecode = writes_bytecode
        for name in sys.modules.keys() - known:
            file, package = Path(vars(sys.modules[name]).get("__file__") or ""), name.partition(".")[0]
            if file.is_relative_to(folder) and file.relative_to(folder).parts[0].removesuffix(".py") == package:
                del sys.modules[name]
            elif package not in known and _is_users_source(file):
                sources[name] = file.read_bytes()


def _is_users_source(file: Path) -> bool:
    is_installed = "site-packages" in file.parts or any(map(file.is_relative_to, _INSTALLED))
    return file.suffix == ".py" and not is_installed and file.is_file()
