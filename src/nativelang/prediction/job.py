"""What `nativelang predict` is asked to do: its model, its input and its output."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from nativelang.answers.verdict import PredictSettings
from nativelang.core import InputError
from nativelang.core.errors import ModelCaution
from nativelang.core.options import option
from nativelang.core.progress import world_size
from nativelang.dataset_scripts.load import is_user_file, load_documents
from nativelang.dataset_scripts.options import DataOptions
from nativelang.identifier import Identifier
from nativelang.prediction.columns import OutputColumns, output_columns
from nativelang.prediction.outputs import check_output
from nativelang.prediction.stream import PredictedRow, predict_records, text_records
from nativelang.readers import Record, read_handed_in
from nativelang.readers.records import STANDARD_INPUT

ShardFormat = Literal["parquet", "jsonl", "csv", "tsv"]
_FORMATS = get_args(ShardFormat)


@dataclass(frozen=True)
class BatchOptions:
    format: ShardFormat | None = option(None, "the shards' format, if --out is a folder (default: parquet)")  # noqa: RUF009
    workers: int | None = option(
        None, "processes (default: one per core up to 16; one for a transformer)", low=1
    )
    shard_rows: int = option(20_000, "the most rows in a shard; lower it for a slow model", low=1)
    resume: bool = option(False, "go on with a run, also if it has finished")
    ray: str | None = option(None, "run on this Ray cluster; auto finds this machine's", metavar="ADDRESS")


@lru_cache(maxsize=1)  # a worker gets its job anew with each shard
def load_model(model: str, int8: bool, mask: bool, allow_code: tuple[str, ...]) -> Identifier:
    with warnings.catch_warnings(action="ignore", category=ModelCaution):
        identifier = Identifier.from_pretrained(model, int8=int8, allow_code=allow_code)
    return identifier.masking() if mask else identifier


@dataclass(frozen=True)
class PredictJob:
    model: str
    settings: PredictSettings
    batch: BatchOptions
    data: DataOptions
    input: str | None = None
    text: list[str] = field(default_factory=list)
    out: Path | None = None
    to_folder: bool = False  # whether `out` is a folder of shards
    overwrite: bool = option(False, "replace an earlier result")
    keep_columns: bool = option(False, "write the input's own columns too")
    top: int | None = option(None, "give only the N likeliest L1s, in order", low=1)
    by_author: bool = option(False, "answer each row from all of its author's texts")
    mask: bool = option(False, "hide names, places, nationalities and languages from the model")
    int8: bool = option(False, "run a transformer classifier faster, on the CPU")
    allow_code: tuple[str, ...] = option((), "let the model run code of this module", metavar="MODULE")

    @property
    def identifier(self) -> Identifier:
        return load_model(self.model, self.int8, self.mask, self.allow_code)

    @property
    def format(self) -> str:
        if self.out and not self.to_folder:
            return self.out.suffix.lower()[1:]
        return self.batch.format or "parquet"

    @property
    def in_shards(self) -> bool:
        """Whether each row's result can be made and written without the others."""
        return bool(self.input and self.out) and not self.by_author and self.format in _FORMATS

    @property
    def file(self) -> Path | None:
        """The input, if it is all of a file or folder of the user's. That is streamed without `datasets`."""
        if not self.input or self.input == "-" or self.data.split or self.data.protocol:
            return None
        return Path(self.input).expanduser() if is_user_file(self.input) else None

    def check(self) -> None:
        """Refuse flags that exclude each other, and an output that cannot be written."""
        batch, launched = self.batch, world_size() > 1
        if (self.input is None) != bool(self.text):
            raise InputError('There must be one source of texts. Give either a file, or --text "...".')
        if batch.format not in (None, self.format):
            raise InputError(f"--format {batch.format} does not match {self.out}. Drop it, or name a folder.")
        if self.input == "-" and (launched or self.data.split or self.data.protocol):
            raise InputError("Standard input cannot be split, or shared by devices. Save it as a file.")
        wants_shards = batch.resume or batch.workers or batch.format or batch.ray
        if (wants_shards or self.to_folder or launched) and not self.in_shards:
            raise InputError(
                "Shards, --resume, --workers, --ray and --devices need an INPUT, no --by-author, and "
                f"--out as a folder or a file in one of: {', '.join(_FORMATS)}. Change --out, or drop a flag."
            )
        if batch.ray and not self.file:
            raise InputError("--ray reads a whole file or folder that the nodes share. Save the texts so.")
        if batch.ray and launched:
            raise InputError("Ray starts its own workers. Drop --devices, or --ray.")
        if self.out and not self.to_folder:
            source = Path(self.input).expanduser() if self.input else None
            check_output(self.out, self.overwrite or batch.resume, source)

    def records(self) -> Iterable[Record]:
        """The rows of the input, or of its chosen split."""
        if self.input is None:
            return text_records(self.text, "writer" if self.by_author else None)
        if self.input == "-" or self.file:
            return read_handed_in([self.file or STANDARD_INPUT], self.data.columns)
        # The model cleans the texts itself, and --min-words is its limit here, not a filter on rows.
        unfiltered = replace(self.data, min_words=1, cleaning="none", keep_all_words=True)
        documents = load_documents([self.input], unfiltered, "predict")
        return (Record(row, {name: cell or "" for name, cell in row.items()}) for row in documents)

    def predict(
        self, records: Iterable[Record], counts: Counter[str], shared: np.ndarray | None = None
    ) -> Iterator[PredictedRow]:
        """Each record with its prediction. `counts` gains their statuses, and "unfamiliar" beside those."""
        rows = predict_records(self.identifier, records, self.settings, self.by_author, shared)
        for record, prediction in rows:
            counts[prediction.status] += 1
            if prediction.unfamiliar:
                counts["unfamiliar"] += 1
            yield record, prediction

    def columns(self) -> OutputColumns:
        """The columns of the results. A damaged model or a mistaken setting shows here, before any row."""
        self.identifier.predict([], **vars(self.settings))
        return output_columns(self.identifier, self.settings, self.by_author, self.keep_columns, self.top)
