"""The document contract: a `datasets.Dataset` whose columns are FIELDS, all strings.

`id`, `text` and `corpus` are always present; any other cell is None where it is unknown.
"""

from __future__ import annotations

import hashlib
import mmap
import re
import tempfile
import unicodedata
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from nativelang.core.progress import progress_bars, track

if TYPE_CHECKING:
    from datasets import Dataset as Documents
    from datasets import Features
else:
    Documents = Any  # so that an annotation need not import `datasets`, which takes seconds

FIELDS = ("id", "text", "label", "author", "corpus", "prompt", "proficiency", "domain")
# The corpora that no person wrote.
SYNTHETIC = frozenset({"synthetic", "imitated", "synthetic (model-labelled)", "imitated (model-labelled)"})
CONTEXT_FIELDS = ("prompt", "proficiency", "domain", "corpus")  # what a model may learn in place of the L1


def document_features() -> Features:
    from datasets import Features, Value

    return Features({name: Value("string") for name in FIELDS})


def from_rows(rows: Iterable[Mapping[str, str | None]]) -> Documents:
    """Documents held in memory. Missing fields become None."""
    from datasets import Dataset

    rows = list(rows)
    columns = {name: [row.get(name) for row in rows] for name in FIELDS}
    return Dataset.from_dict(columns, features=document_features())


def batch_rows(documents: Documents, most: int = 10_000) -> int:
    """How many rows make a batch of a few megabytes."""
    return max(1, min(most, 8_000_000 * documents.data.num_rows // max(documents.data.nbytes, 1)))


def batches(documents: Documents, name: str = "text", size: int = 1000) -> Iterator[list]:
    """One column in row order, a batch at a time, so that it need not fit in memory."""
    cells = documents.select_columns([name])
    for table in cells.with_format("arrow").iter(batch_rows(cells, size)):
        yield table[name].to_pylist()


def column(documents: Documents, name: str) -> list:
    """One whole column, as a list."""
    return [cell for batch in batches(documents, name, 10_000) for cell in batch]


def document_keys(documents: Documents) -> list[tuple[str, str]]:
    """Each document's corpus and id, by which stored folds and splits find it."""
    return list(zip(column(documents, "corpus"), column(documents, "id"), strict=True))


def with_column(documents: Documents, name: str, cells: Sequence[str | None]) -> Documents:
    """The same documents with other cells in one column."""
    import pyarrow as pa

    with progress_bars(False):
        changed = documents.remove_columns(name).add_column(name, pa.array(cells, pa.string()))
    return changed.select_columns(documents.column_names)


def without_labels(documents: Documents) -> Documents:
    """The same documents with every label blank. This is how a target reaches a method."""
    return with_column(documents, "label", [None] * len(documents)).select_columns(list(FIELDS))


def map_texts(
    documents: Documents, change: Callable[[list[str]], Iterable[str]], description: str, into: str = "text"
) -> Documents:
    """The same documents with each batch of texts, changed, in the column `into`, mapped from a file."""
    import pyarrow as pa
    from datasets import Dataset

    schema, size = documents.data.schema, batch_rows(documents, 1000)
    if into not in schema.names:
        schema = schema.append(pa.field(into, pa.string()))
    tables = documents.with_format("arrow").iter(size)
    with tempfile.TemporaryFile() as file:
        with pa.ipc.new_stream(file, schema) as writer:
            for table in track(tables, description, -(-len(documents) // size)):
                texts = pa.array(change(table["text"].to_pylist()), pa.string())
                cells = {name: table[name] for name in table.column_names}
                writer.write_table(pa.table(cells | {into: texts}, schema=schema))
        file.flush()
        mapped = pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    # Without a fingerprint, `datasets` would hash the whole table.
    return Dataset(pa.ipc.open_stream(mapped).read_all(), fingerprint=uuid.uuid4().hex)


def joined(documents: Documents, more: Documents | None) -> Documents:
    from datasets import concatenate_datasets

    return documents if more is None else concatenate_datasets([documents, more])


_LONG_RUN = re.compile(r"[^\w\s\x00-\x7f]{32,}")  # accents count as no part of a word


def _in_order(run: re.Match[str]) -> str:
    apart = "".join(unicodedata.normalize("NFD", character) for character in run[0])
    groups = groupby(apart, lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(group, key=unicodedata.combining)) for _, group in groups)


def composed(text: str) -> str:
    """Unicode's NFC. Long runs of accents are sorted first, or it would take quadratic time."""
    if unicodedata.is_normalized("NFC", text):
        return text
    return unicodedata.normalize("NFC", _LONG_RUN.sub(_in_order, text))


def count_words(text: str) -> int:
    return len(text.split())


def text_key(text: str) -> bytes:
    """A digest that is equal for texts that differ only in spacing or letter case."""
    plain = " ".join(text.casefold().split())
    return hashlib.blake2b(plain.encode("utf-8", "surrogatepass"), digest_size=12).digest()


def text_keys(documents: Documents) -> list[bytes]:
    return [text_key(text) for batch in batches(documents) for text in batch]


def data_digest(documents: Documents) -> str:
    """A digest of every field of every document, in order."""
    digest = hashlib.sha256()
    for name in FIELDS:
        for batch in batches(documents, name):
            digest.update("".join(f"{cell or ''}\0" for cell in batch).encode())
    return digest.hexdigest()[:32]


def text_lengths(documents: Documents) -> list[int]:
    return [len(text) for batch in batches(documents) for text in batch]


def data_digests(*parts: Documents | None) -> list[str | None]:
    return [None if part is None else data_digest(part) for part in parts]
