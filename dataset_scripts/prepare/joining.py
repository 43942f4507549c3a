"""Texts joined by author, and cut into pieces of a fixed number of words or sentences."""

import re
from itertools import groupby

import numpy as np
import pyarrow as pa
from datasets import Dataset

from nativelang.core.documents import from_rows
from nativelang.core.errors import InputError
from nativelang.core.progress import log
from nativelang.dataset_scripts.builder import COLUMNS
from nativelang.dataset_scripts.prepare.steps import codes, numbers, run_map, with_texts

_JOB_WORDS = 500_000
_JOB_ROWS = 5000
_INNER_STOP = re.compile(r"[.!?…][\"')”’]*\s")


def _sentences(text: str) -> list[str]:
    from sentencex import segment

    lines = text.splitlines()
    found = (part for line in lines for part in (segment("en", line) if _INNER_STOP.search(line) else [line]))
    return [f"{sentence}\n" for sentence in map(str.strip, found) if sentence]


def _pieces(text: str, unit: str, size: int, keep_rest: bool = False) -> list[str]:
    if unit == "author":
        return [text]
    units = _sentences(text) if unit == "sentence" else re.findall(r"\S+\s*", text)
    stop = len(units) if keep_rest else len(units) - size + 1
    return ["".join(units[start : start + size]).strip() for start in range(0, stop, size)]


def cut_texts(documents: Dataset, words: int) -> Dataset:
    """Every text as pieces of so many words, each a document of its own. A short last piece is kept."""
    return from_rows(
        row | {"id": f"{row['id']}#{number}", "text": piece}
        for row in documents
        for number, piece in enumerate(_pieces(row["text"], "word", words, keep_rest=True), 1)
    )


def _group_columns(unit: str) -> tuple[str, ...]:
    """Rows that differ in any of these are never joined, so that no piece straddles a split or two L1s."""
    return ("author", "label", "corpus", "split") + (() if unit == "author" else ("domain",))


def _joining(job: pa.Table, source: Dataset, unit: str, size: int) -> pa.Table:
    rows = source[job["start"][0].as_py() : job["stop"][0].as_py()].combine_chunks().to_pylist()
    joined, names = [], _group_columns(unit)
    for _, members in groupby(rows, lambda row: [row[name] for name in names] if row["author"] else id(row)):
        group = list(members)
        shared = {name: group[0][name] for name in COLUMNS if len({row[name] for row in group}) == 1}
        for number, text in enumerate(_pieces("\n".join(row["text"] for row in group), unit, size), 1):
            joined.append(shared | {"id": f"{group[0]['id']}+{number}", "text": text})
    table = pa.Table.from_pylist(joined, pa.schema([(name, pa.string()) for name in COLUMNS]))
    return with_texts(table, [row["text"] for row in joined])


def join_texts(documents: Dataset, unit: str, size: int, num_proc: int) -> Dataset:
    """`unit` is "author", "word" or "sentence". Whatever does not fill a last piece is removed."""
    keys = [codes(documents, name)[0] for name in _group_columns(unit)]
    if (keys[0] < 0).all():
        raise InputError("Texts cannot be joined by author, because the data has none. Pass --author-column.")
    order = np.lexsort(keys[::-1])
    starts = keys[0][order] < 0
    for key in keys:
        starts[1:] |= np.diff(key[order]) != 0
    # A job ends at the first new author after its share of rows or words.
    words = numbers(documents, "words")[order]
    load = np.cumsum(words + _JOB_WORDS // _JOB_ROWS, dtype=np.int64) // _JOB_WORDS
    candidates = np.flatnonzero(starts)
    bounds = sorted({0, *candidates[np.unique(load[candidates], return_index=True)[1]].tolist(), len(order)})
    jobs = Dataset.from_dict({"start": bounds[:-1], "stop": bounds[1:]})
    joined = run_map(jobs, _joining, num_proc, documents.select(order), unit=unit, size=size)
    if not len(joined):
        raise InputError(f"No author has {size:,} {unit}s to join. Ask for shorter pieces.")
    left = int(words.sum(dtype=np.int64) - numbers(joined, "words").sum(dtype=np.int64))
    each = unit if unit == "author" else f"{size:,} {unit}s"
    log.info(
        f"Joined {len(documents):,} texts into {len(joined):,}, one per {each}; "
        f"removed {max(left, 0):,} words that were left over."
    )
    return joined
