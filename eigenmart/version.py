"""Which Eigenmart this is."""

import hashlib
import os
from functools import cache
from importlib.metadata import version
from pathlib import Path

PACKAGE_FOLDER = Path(__file__).parent


@cache
def code_version() -> str:
    """The package's version and a digest of its files, since an install from git keeps one version for long."""
    # In a checkout, some of the package's folders are links, which rglob would not follow.
    files = [Path(folder, name) for folder, _, names in os.walk(PACKAGE_FOLDER, followlinks=True) for name in names]
    content = b"".join(file.read_bytes() for file in sorted(files) if file.suffix in (".py", ".sql"))
    return f"{version('eigenmart')}+{hashlib.sha256(content).hexdigest()[:10]}"
