import logging

import pytest


@pytest.fixture
def notes(caplog):
    """What was said on standard error, as `notes.text`."""
    caplog.set_level(logging.INFO, "nativelang")
    return caplog
