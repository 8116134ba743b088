from pathlib import Path

from prefect import task

import eigenmart


@task
def latest_run(home: Path) -> int:
    with eigenmart.open(home) as warehouse:
        return warehouse.run
