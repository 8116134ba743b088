from pathlib import Path

from prefect import flow

from eigenmart.flows.nightly import nightly
from tasks import latest_run


@flow
def morning(home: Path) -> int:
    nightly(home)
    return latest_run(home)
