"""What Prefect's own server has recorded of a night."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing

import pytest
from small import BARS

pytestmark = pytest.mark.slow

NAME = "it's {odd} 100%"
ANALYSES = {"features", "factors", "clusters", "coherence", "risk_model", "residuals", "portfolios", "risk", "stress"}
ANALYSES |= {"signal_ic", "verdicts"}


def test_each_step_is_a_task_with_its_dependencies_its_notes_and_its_row_counts(home):
    home.write("prices.csv", BARS).settings(f'[universes."{NAME}"]\nprices = "prices.csv"')
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    subprocess.run(home.argv("run"), env=environment, check=True)
    with closing(sqlite3.connect(home.path / ".prefect/prefect.db")) as prefect:
        runs = prefect.execute("select id, name, task_key, task_inputs, state_type from task_run").fetchall()
        logs = prefect.execute(
            "select task_run.name, message from log join task_run on task_run.id = task_run_id"
        ).fetchall()

    steps = {key: name.removesuffix(f" {NAME}") for key, name, *_ in runs if name.endswith(NAME)}
    upstream = {
        steps[key]: {steps[other["id"]] for other in json.loads(inputs).get("wait_for", [])}
        for key, _, _, inputs, _ in runs
        if key in steps
    }
    assert upstream == {step: {"ingest"} for step in ANALYSES} | {
        "ingest": set(),
        "portfolios": {"ingest", "risk_model", "residuals"},
        "risk": {"ingest", "risk_model", "portfolios"},
        "stress": {"ingest", "risk_model", "risk"},
        "signal_ic": {"ingest", "features"},
        "verdicts": {"ingest", "features", "signal_ic"},
        "checks": {"ingest", *ANALYSES},
    }
    assert len({task_key for key, _, task_key, *_ in runs if key in steps}) == len(steps)
    assert {state for *_, state in runs} == {"COMPLETED"}
    assert (f"ingest {NAME}", f"prices: {len(BARS)} rows added, 0 retired") in logs
    assert (f"risk_model {NAME}", "The risk model uses 283 days, all there are, and not 504.") in logs
    assert home.sql("select distinct universe from features").item() == NAME
