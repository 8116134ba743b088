import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
WAREHOUSE, MATHEMATICS = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.parametrize(
    ("example", "unwanted"),
    [(WAREHOUSE, {"prefect"}), (MATHEMATICS, {"prefect", "duckdb"})],
    ids=["open", "mathematics"],
)
def test_the_documented_examples_run_without_prefect(demo_home, tmp_path, example, unwanted):
    (tmp_path / "demo").symlink_to(demo_home.path)
    check = f"import sys; assert not {unwanted} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", f"{example}\n{check}"], check=True, cwd=tmp_path)


def test_version_is_the_one_that_runs_record(demo_home):
    printed = subprocess.check_output([demo_home.argv()[0], "--version"], text=True)
    assert printed == f"eigenmart {demo_home.sql('select code_version from runs').item()}\n"
    assert printed.startswith(f"eigenmart {version('eigenmart')}+")
