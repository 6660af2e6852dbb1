import json
import os
from pathlib import Path

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "numeric: compares floats with a tolerance")


@pytest.fixture
def losses():
    return json.loads(Path(os.environ["TINYLLM_FIXTURES"], "losses.json").read_text())
