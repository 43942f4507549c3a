"""What a worker does: turn one shard of texts into a file of predictions."""

import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

from nativelang.core.answers.decisions import PredictSettings
from nativelang.core.errors import ModelCaution
from nativelang.core.readers import Record
from nativelang.identifier import Identifier
from nativelang.prediction.columns import OutputColumns, output_columns
from nativelang.prediction.outputs import write_predictions
from nativelang.prediction.shards import ShardFolder
from nativelang.prediction.stream import counting_statuses, predict_records


@dataclass(frozen=True)
class ModelSource:
    """What a worker needs in order to load the model."""

    model: str
    int8: bool = False
    mask: bool = False

    @lru_cache(maxsize=1)  # noqa: B019 (a process works with one model, and keeps it)
    def load(self) -> Identifier:
        with warnings.catch_warnings(action="ignore", category=ModelCaution):
            identifier = Identifier.from_pretrained(self.model, int8=self.int8)
        return identifier.masking() if self.mask else identifier


class Shard(NamedTuple):
    number: int
    digest: str
    ids: list[str]
    texts: list[str]
    cells: list[dict[str, str]]  # empty unless the input's columns are kept
    problems: list[str | None]


def describe(source: ModelSource, settings: PredictSettings) -> OutputColumns:
    """The columns of the results. A damaged model or a mistaken setting shows here, before any row."""
    source.load().predict([], **vars(settings))
    return output_columns(source.load(), settings)


def write_shard(
    source: ModelSource, settings: PredictSettings, columns: OutputColumns, shard: Shard, folder: ShardFolder
) -> None:
    identifier = source.load()
    documents: Iterator[dict[str, str | None]] = (
        {"id": id, "text": text} for id, text in zip(shard.ids, shard.texts, strict=True)
    )
    records = list(map(Record, documents, shard.cells or repeat({}), shard.problems))
    statuses: Counter[str] = Counter()
    results = counting_statuses(predict_records(identifier, records, settings), statuses)
    write_predictions(results, columns.fitted(records), folder.shard(shard.number), overwrite=True)
    folder.record(shard.number, shard.digest, statuses)
