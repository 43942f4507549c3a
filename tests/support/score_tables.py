"""Score tables made by hand."""

import pyarrow as pa

from nativelang.metrics.score_files import ROW_SCHEMA, ScoreTable

LABELS = ["Thai", "German", "Arabic", "Welsh"]  # not sorted, and nobody here speaks Welsh


def table_of(scores, kind="log-probability", **columns):
    blank = dict.fromkeys(ROW_SCHEMA.names, [None] * len(scores))
    return ScoreTable(pa.table(blank | columns, schema=ROW_SCHEMA), LABELS, scores, kind, "held-out")
