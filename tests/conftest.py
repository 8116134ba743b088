import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("EIGENMART_REAL_DATA")
    if not folder:
        pytest.skip("EIGENMART_REAL_DATA is not set")
    return Path(folder).resolve()
