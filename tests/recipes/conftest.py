import pytest


@pytest.fixture
def few_resamples(monkeypatch):
    """Rough intervals and p-values. A table has many, and their precision is tested elsewhere."""
    monkeypatch.setattr("nativelang.metrics.bootstrap.RESAMPLES", 40)
    monkeypatch.setattr("nativelang.metrics.comparison._SWAPS", 19)
