"""Where the real corpora are. A test that needs one skips when it is absent."""

import os
from pathlib import Path

import pytest


def real(name):
    folder = os.environ.get("NATIVELANG_TEST_DATA")
    if not folder or not Path(folder, name).exists():
        pytest.skip(f"{name} is not in NATIVELANG_TEST_DATA")
    return Path(folder, name)
