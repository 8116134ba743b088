"""The last release, in an environment of its own, with the versions that it locked."""

import subprocess
import sys
from pathlib import Path

COMMIT = "b81db47"


def install(folder: Path) -> Path:
    """Returns its command."""
    uv, source, environment = Path(sys.executable).with_name("uv"), folder / "source", folder / "environment"
    add = [uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", environment / "bin/python"]
    for command in (
        ["git", "clone", "--quiet", "--no-checkout", Path(__file__).parents[1], source],
        ["git", "-C", source, "checkout", "--quiet", COMMIT],
        [uv, "venv", "--quiet", "--python", sys.executable, environment],
        [*add, "-r", source / "requirements.lock", source],
    ):
        subprocess.run(list(map(str, command)), check=True)
    return environment / "bin/eigenmart"
