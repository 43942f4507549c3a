"""The steps that clean and filter rows. Texts pass through `.map`, and only numbers are held in memory.

Between steps a row has the builder's columns, its count of `words`, and the `key` that it shares
with its duplicates.
"""

import logging
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from datasets import Dataset

from nativelang.core.display import printable
from nativelang.core.documents import batch_rows, batches, count_words, text_key
from nativelang.core.errors import InputError, suggest
from nativelang.core.labels import LANGUAGES, normalise_label
from nativelang.core.progress import log, progress_bars
from nativelang.dataset_scripts.builder import COLUMNS
from nativelang.dataset_scripts.cache import fingerprint, record_checksums, remove_damaged
from nativelang.storage.cache import cache_folder
from nativelang.text.cleaning import clean
from nativelang.text.language import detect_language

_SURE = 0.9  # the language identifier is often wrong about short texts, but seldom this sure of it
_SLOW_BYTES = 50_000_000


def run_map(
    rows: Dataset,
    function: Callable,
    num_proc: int,
    source: Dataset | None = None,
    with_indices: bool = False,
    **settings: Any,
) -> Dataset:
    """`function(table, **settings)` over batches of `rows`, cached by the data, the settings and the code.

    With `source`, each of `rows` is one job on it, and the function takes it as its second argument.
    """
    data = rows if source is None else source
    name = fingerprint(data._fingerprint, function.__name__, settings)
    (folder := cache_folder("steps") / name).mkdir(exist_ok=True)
    remove_damaged(folder.glob("*.arrow"))
    with progress_bars(data.data.nbytes > _SLOW_BYTES and log.isEnabledFor(logging.INFO)):
        mapped = rows.with_format("arrow").map(
            function,
            fn_kwargs=settings if source is None else {"source": source.with_format("arrow"), **settings},
            batched=True,
            with_indices=with_indices,
            batch_size=batch_rows(rows) if source is None else 1,
            remove_columns=rows.column_names,
            num_proc=min(num_proc, len(rows)) if min(num_proc, len(rows)) > 1 else None,
            new_fingerprint=name,
            cache_file_name=str(folder / "rows.arrow"),
            desc=function.__name__.strip("_").replace("_", " ").capitalize(),
        )
    record_checksums(folder.glob("*.arrow"))
    return mapped.with_format(None)


def without_files(rows: Dataset) -> Dataset:
    """The same rows, still mapped from the disk, but no longer tied to the names of their files.

    The files may then be deleted, and a later `.map` writes no copy beside them.
    """
    return Dataset(rows.data.table, rows.info, indices_table=rows._indices, fingerprint=rows._fingerprint)


def _with_column(table: pa.Table, name: str, cells: list) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, pa.array(cells, pa.string()))


def with_texts(table: pa.Table, texts: list[str]) -> pa.Table:
    """The same rows with other texts, measured."""
    columns = {name: table[name] for name in COLUMNS}
    columns["text"] = pa.array(texts, pa.string())
    columns["words"] = pa.array(list(map(count_words, texts)), pa.int32())
    columns["key"] = pa.array(np.frombuffer(b"".join(text_key(text)[:8] for text in texts), np.int64))
    return pa.table(columns)


def numbers(documents: Dataset, name: str) -> np.ndarray:
    tables = documents.select_columns([name]).with_format("arrow").iter(20_000)
    return np.concatenate([table[name].to_numpy() for table in tables] or [np.zeros(0, np.int64)])


def codes(documents: Dataset, name: str) -> tuple[np.ndarray, list[str]]:
    """A column as positions in the list of its values, with -1 for an empty cell."""
    seen: dict[str | None, int] = {None: -1}
    cells = (cell for batch in batches(documents, name, 20_000) for cell in batch)
    coded = np.fromiter((seen.setdefault(cell, len(seen) - 1) for cell in cells), np.int32, len(documents))
    return coded, [value for value in seen if value is not None]


def holds(documents: Dataset, name: str, wanted: Callable[[str], bool]) -> np.ndarray:
    """A mask of the rows whose cell is filled and `wanted`."""
    coded, values = codes(documents, name)
    return np.array([*map(wanted, values), False], bool)[coded]


def writers(documents: Dataset) -> np.ndarray:
    """A number per author. A text with no author counts as its own."""
    authors, names = codes(documents, "author")
    if (missing := authors < 0).any():
        authors[missing] = len(names) + np.unique(numbers(documents, "key")[missing], return_inverse=True)[1]
    return authors


def keep(documents: Dataset, mask: np.ndarray, reason: str, *, asked: bool = True) -> Dataset:
    """The rows of `mask`, with the rest counted aloud. A step that was `asked` for reports a zero too."""
    removed = len(mask) - int(mask.sum())
    if removed == len(mask):
        raise InputError(
            f"No texts are left after removing the {removed:,} {reason}. Check the data and options."
        )
    if removed or asked:
        level = logging.INFO if asked else logging.WARNING
        log.log(level, "Removed %s of %s texts %s.", f"{removed:,}", f"{len(mask):,}", reason)
    return documents.select(np.flatnonzero(mask)) if removed else documents


def listed(names: Iterable[str], most: int = 10) -> str:
    """Some of the names, for a message. A label can be a whole essay, where columns have shifted."""
    names = list(names)
    shown = ", ".join(printable(name if len(name) <= 60 else f"{name[:57]}...") for name in names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def _cleaning(table: pa.Table, preset: str) -> pa.Table:
    return with_texts(table, [clean(text or "", preset) for text in table["text"].to_pylist()])


def clean_rows(documents: Dataset, preset: str, num_proc: int) -> Dataset:
    return run_map(documents, _cleaning, num_proc, preset=preset)


def _respelling(table: pa.Table, name: str, usual: Mapping[str, str]) -> pa.Table:
    return _with_column(table, name, [usual.get(cell, cell) for cell in table[name].to_pylist()])


def respelt(documents: Dataset, name: str, usual: Mapping[str, str]) -> Dataset:
    """The same rows, with these values of a column replaced."""
    return run_map(documents, _respelling, 1, name=name, usual=usual) if usual else documents


def one_spelling(documents: Dataset) -> Dataset:
    """Labels or authors that differ only in letter case take their first spelling.

    Otherwise "Anna" could train and "anna" test.
    """
    for name in ("label", "author"):
        first: dict[str, str] = {}
        spellings = ((cell, first.setdefault(cell.casefold(), cell)) for cell in codes(documents, name)[1])
        if usual := {cell: spelling for cell, spelling in spellings if cell != spelling}:
            odd, kept = next(iter(usual.items()))
            log.info(
                f"Merged {len(usual)} {name}(s) that differ only in case, such as {odd!r} with {kept!r}."
            )
            documents = respelt(documents, name, usual)
    return documents


def _finding_languages(table: pa.Table, language: str) -> pa.Table:
    guesses = map(detect_language, table["text"].to_pylist())
    return pa.table({"fits": [found == language or chance < _SURE for found, chance in guesses]})


def filter_language(documents: Dataset, language: str, num_proc: int) -> Dataset:
    if (name := normalise_label(language)) not in LANGUAGES:
        raise InputError(f"--language cannot be {language!r}. {suggest(language, sorted(LANGUAGES))}")
    fits = numbers(run_map(documents, _finding_languages, num_proc, language=name), "fits")
    return keep(documents, fits, f"that are not in {name}")


def first_copies(documents: Dataset, rank: np.ndarray | None = None) -> np.ndarray:
    """A mask with one copy of each text: that of lowest `rank`. By default, training gives way to test."""
    if rank is None:
        splits, names = codes(documents, "split")
        rank = np.array([{"test": 0, "validation": 1}.get(name, 2) for name in names] + [2], np.int8)[splits]
    order = np.argsort(rank, kind="stable")
    mask = np.zeros(len(documents), bool)
    mask[order[np.unique(numbers(documents, "key")[order], return_index=True)[1]]] = True
    return mask


def _cutting(table: pa.Table, words: int) -> pa.Table:
    def start(text: str) -> str:
        last = next(islice(re.finditer(r"\S+", text), words - 1, None), None)
        return text[: last.end()] if last else text

    return with_texts(table, list(map(start, table["text"].to_pylist())))


def first_words(documents: Dataset, words: int, num_proc: int) -> Dataset:
    longer = int((numbers(documents, "words") > words).sum())
    log.info(f"Cut {longer:,} of {len(documents):,} texts to their first {words:,} words.")
    return run_map(documents, _cutting, num_proc, words=words)


def _renaming(table: pa.Table, rows: list[int], suffixes: Mapping[int, int]) -> pa.Table:
    named = zip(rows, table["id"].to_pylist(), strict=True)
    ids = [f"{name}#{suffixes[row]}" if row in suffixes else name for row, name in named]
    return _with_column(table, "id", ids)


def unique_ids(documents: Dataset) -> Dataset:
    """The second "7" of a corpus becomes "7#2", since scores and split lists find rows by id."""
    ids = (name for batch in batches(documents, "id", 20_000) for name in batch)
    corpora = codes(documents, "corpus")[0]
    hashes = np.fromiter(map(hash, zip(corpora, ids, strict=True)), np.int64, len(documents))
    order = np.argsort(hashes, kind="stable")
    copies = positions_in_runs(hashes[order])
    if not copies.any():
        return documents
    suffixes = dict(sorted(zip(order[copies > 0].tolist(), (copies[copies > 0] + 1).tolist(), strict=True)))
    log.warning("%s texts repeat an id, and got a suffix such as #2.", f"{len(suffixes):,}")
    return run_map(documents, _renaming, 1, with_indices=True, suffixes=suffixes)


def positions_in_runs(ordered: np.ndarray) -> np.ndarray:
    """For sorted values, how many equal ones come before each."""
    return np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
