"""Accuracy within groups of documents."""

import numpy as np
from support.score_tables import table_of

from nativelang.metrics.breakdowns import breakdowns


def groups_of(field, values):
    count = len(values)
    table = table_of(np.zeros((count, 4)), **{field: values})
    rows = breakdowns(table, np.arange(count) % 2 == 0, np.ones(count), np.arange(count))[field]
    assert sum(row["n"] for row in rows) == count
    return {row["group"]: row["accuracy"] for row in rows}


def test_breakdowns_come_in_a_natural_order_and_lose_no_document():
    assert groups_of("words", [9, 10, 24, 5000]) == {"0 to 9": 1, "10 to 24": 0.5, "2,000 or more": 0}
    assert list(groups_of("proficiency", ["high", None, "low", "medium"])) == [
        "low",
        "medium",
        "high",
        "(not given)",
    ]
    assert list(groups_of("proficiency", [str(mark) for mark in range(1, 21)]))[::4] == ["1 to 4", "17 to 20"]
    assert list(groups_of("prompt", [str(number) for number in range(30)]))[-3:] == [
        "18",
        "19",
        "(10 others)",
    ]
