import re
import subprocess
import sys
from pathlib import Path


def test_the_documented_example_runs_without_prefect_or_duckdb():
    page = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    checks = "import sys; assert not {'prefect', 'duckdb'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", f"{example}\n{checks}"], check=True)
