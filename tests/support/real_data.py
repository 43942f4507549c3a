"""Where the real corpora are. A test that needs one skips when it is absent."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("NATIVELANG_TEST_DATA") or Path(__file__).parents[3] / "shared" / "data")


def real(name):
    path = Path(os.environ.get(f"NATIVELANG_TEST_{name.upper()}") or DATA / name)
    if not path.exists():
        pytest.skip(f"{name} is not in NATIVELANG_TEST_DATA")
    return path
