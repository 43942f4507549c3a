"""The steps that clean and filter rows. Texts pass through `.map`, and only numbers are held in memory.

Between steps a row has the builder's columns, its count of `words`, and the `key` that it shares
with its duplicates.
"""

import logging
import re
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
from datasets import Dataset
from sentencex import segment

from nativelang.core import InputError, log, suggest
from nativelang.core.display import printable
from nativelang.core.documents import batch_rows, batches, count_words, from_rows, text_key
from nativelang.core.labels import LANGUAGES, normalise_label
from nativelang.core.progress import progress_bars
from nativelang.dataset_scripts.builder import COLUMNS, SCHEMA
from nativelang.dataset_scripts.cache import checked_entry, fingerprint
from nativelang.splits.authors import author_groups
from nativelang.splits.sampling import column_array, column_codes, ranks, row_shuffle_keys
from nativelang.storage.cache import cache_folder
from nativelang.text.cleaning import clean_given
from nativelang.text.language import detect_language
from nativelang.text.own_words import HEAD_ROWS, find_passages, find_shared, without, words_in

_SURE = 0.9  # the language identifier is often wrong about short texts, but seldom this sure of it
_SLOW_BYTES = 50_000_000
_GROUPS_PER_BATCH = 50
_INNER_STOP = re.compile(r"[.!?…][\"')”’]*\s")


def run_map(rows: Dataset, step: partial, num_proc: int = 1, size: int = 0, indexed: bool = False) -> Dataset:
    """`step(table)` over batches of `size` rows, cached by the data, the step's keywords and the code."""
    keywords = {name: getattr(value, "_fingerprint", value) for name, value in step.keywords.items()}
    name = fingerprint(rows._fingerprint, step.func.__name__, keywords)
    folder, num_proc = cache_folder("steps") / name, min(num_proc, len(rows))
    is_slow = step.keywords.get("source", rows).data.nbytes > _SLOW_BYTES
    with checked_entry(folder), progress_bars(is_slow and log.isEnabledFor(logging.INFO)):
        mapped = rows.with_format("arrow").map(
            step,
            batched=True,
            with_indices=indexed,
            batch_size=size or batch_rows(rows),
            remove_columns=rows.column_names,
            num_proc=num_proc if num_proc > 1 else None,
            new_fingerprint=name,
            cache_file_name=str(folder / "rows.arrow"),
            desc=step.func.__name__.strip("_").replace("_", " ").capitalize(),
        )
    return mapped.with_format(None)


def without_files(rows: Dataset) -> Dataset:
    """The same rows, still mapped from the disk, but no longer tied to the names of their files.

    The files may then be deleted, and a later `.map` writes no copy beside them.
    """
    return Dataset(rows.data.table, rows.info, indices_table=rows._indices, fingerprint=rows._fingerprint)


def _with_column(table: pa.Table, name: str, cells: list) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, pa.array(cells, pa.string()))


def with_texts(table: pa.Table, texts: list[str]) -> pa.Table:
    """The same rows with other texts, and with their `words` and `key` computed again."""
    columns = {name: table[name] for name in COLUMNS}
    columns["text"] = pa.array(texts, pa.string())
    columns["words"] = pa.array(list(map(count_words, texts)), pa.int32())
    columns["key"] = pa.array(np.frombuffer(b"".join(text_key(text)[:8] for text in texts), np.int64))
    return pa.table(columns)


def keep(documents: Dataset, mask: np.ndarray, reason: str, *, asked: bool = True) -> Dataset:
    """The rows of `mask`. Logs how many were removed, even none if the user `asked` for the step."""
    removed = len(mask) - int(mask.sum())
    if removed == len(mask):
        raise InputError(
            f"No texts are left after removing the {removed:,} {reason}. Check the data and options."
        )
    if removed or asked:
        level = logging.INFO if asked else logging.WARNING
        log.log(level, "Removed %s of %s texts %s.", f"{removed:,}", f"{len(mask):,}", reason)
    return documents.select(np.flatnonzero(mask)) if removed else documents


def _set_aside(table: pa.Table, shared: list[int]) -> pa.Table:
    texts = [text or "" for text in table["text"].to_pylist()]
    passages = find_passages(texts, np.array(shared, np.uint64))
    table = _with_column(table, "text", [*map(without, texts, passages)])
    return table.append_column("set_aside", pa.array(map(words_in, texts, passages), pa.int32()))


def keep_own_words(documents: Dataset, num_proc: int) -> Dataset:
    """The same rows without quotations, references and the like, as prediction would read them."""
    if not len(documents):
        return documents
    head = documents[: batch_rows(documents, HEAD_ROWS)]
    shared = find_shared([text or "" for text in head["text"]], head["author"])
    documents = run_map(documents, partial(_set_aside, shared=shared.tolist()), num_proc)
    if (words := column_array(documents, "set_aside")).any():
        log.info(
            f"Set aside {words.sum():,} words in {np.count_nonzero(words):,} of {len(words):,} texts, "
            "as not the writers' own. To keep them, add --keep-all-words."
        )
    return documents


def cleaning(table: pa.Table, preset: str) -> pa.Table:
    """A step for `run_map`."""
    return with_texts(table, [clean_given(text or "", preset) for text in table["text"].to_pylist()])


def _replace_values(table: pa.Table, name: str, new_values: Mapping[str, str]) -> pa.Table:
    return _with_column(table, name, [new_values.get(cell, cell) for cell in table[name].to_pylist()])


def rename_values(documents: Dataset, name: str, new_values: Mapping[str, str]) -> Dataset:
    """The same rows, with these values of a column replaced."""
    step = partial(_replace_values, name=name, new_values=new_values)
    return run_map(documents, step) if new_values else documents


def merge_letter_cases(documents: Dataset) -> Dataset:
    """Labels or authors that differ only in letter case take their first spelling.

    Otherwise "Anna" could train and "anna" test.
    """
    for name in ("label", "author"):
        cells = column_codes(documents, name)[1]
        first = {cell.casefold(): cell for cell in reversed(cells)}
        if new_values := {cell: kept for cell in cells if (kept := first[cell.casefold()]) != cell}:
            odd, usual = next(iter(new_values.items()))
            example = f"such as {odd!r} with {usual!r}"
            log.info(f"Merged {len(new_values)} {name}(s) that differ only in case, {example}.")
            documents = rename_values(documents, name, new_values)
    return documents


def _detect_languages(table: pa.Table, language: str) -> pa.Table:
    guesses = map(detect_language, table["text"].to_pylist())
    return pa.table({"fits": [found == language or chance < _SURE for found, chance in guesses]})


def filter_language(documents: Dataset, language: str, num_proc: int) -> Dataset:
    if (name := normalise_label(language)) not in LANGUAGES:
        raise InputError(f"--language cannot be {language!r}. {suggest(language, sorted(LANGUAGES))}")
    fits = column_array(run_map(documents, partial(_detect_languages, language=name), num_proc), "fits")
    return keep(documents, fits, f"that are not in {name}")


def first_copies(documents: Dataset, rank: np.ndarray | None = None) -> np.ndarray:
    """A mask with one copy of each text: that of lowest `rank`. By default, training gives way to test."""
    if rank is None:
        splits, names = column_codes(documents, "split")
        rank = np.array([{"test": 0, "validation": 1}.get(name, 2) for name in names] + [2], np.int8)[splits]
    return ranks(column_array(documents, "key"), rank) == 0


def _cut_texts(table: pa.Table, words: int) -> pa.Table:
    def start(text: str) -> str:
        last = next(islice(re.finditer(r"\S+", text), words - 1, None), None)
        return text[: last.end()] if last else text

    return with_texts(table, list(map(start, table["text"].to_pylist())))


def first_words(documents: Dataset, words: int, num_proc: int) -> Dataset:
    longer = int((column_array(documents, "words") > words).sum())
    log.info(f"Cut {longer:,} of {len(documents):,} texts to their first {words:,} words.")
    return run_map(documents, partial(_cut_texts, words=words), num_proc)


def _rename_ids(table: pa.Table, rows: list[int], suffixes: Mapping[int, int]) -> pa.Table:
    named = zip(rows, table["id"].to_pylist(), strict=True)
    ids = [f"{name}#{suffixes[row]}" if row in suffixes else name for row, name in named]
    return _with_column(table, "id", ids)


def unique_ids(documents: Dataset) -> Dataset:
    """The second "7" of a corpus becomes "7#2", since scores and split lists find rows by id."""
    ids = (name for batch in batches(documents, "id", 20_000) for name in batch)
    corpora = column_codes(documents, "corpus")[0]
    hashes = np.fromiter(map(hash, zip(corpora, ids, strict=True)), np.int64, len(documents))
    earlier = ranks(hashes, np.arange(len(hashes)))
    suffixes = {row: int(earlier[row]) + 1 for row in np.flatnonzero(earlier).tolist()}
    if not suffixes:
        return documents
    log.warning("%s texts repeat an id, and got a suffix such as #2.", f"{len(suffixes):,}")
    return run_map(documents, partial(_rename_ids, suffixes=suffixes), indexed=True)


def cap(documents: Dataset, per_author: int | None, per_label: int | None, seed: int) -> Dataset:
    """At most so many texts of each author, and then of each L1."""
    if per_author:
        turns = ranks(author_groups(documents), row_shuffle_keys(documents, seed))
        documents = keep(documents, turns < per_author, f"beyond {per_author:,} per author")
    if per_label:
        # Each author's first text comes before any second, to keep many authors.
        keys = row_shuffle_keys(documents, seed)
        order = ranks(np.zeros(len(keys)), keys) + len(keys) * ranks(author_groups(documents), keys)
        turns = ranks(column_codes(documents, "label")[0], order)
        documents = keep(documents, turns < per_label, f"beyond {per_label:,} per L1")
    return documents


def _sentences(text: str) -> list[str]:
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


def _join_groups(groups: pa.Table, source: Dataset, unit: str, size: int) -> pa.Table:
    """`groups` has the start and stop of each run of `source`'s rows that are joined."""
    joined = []
    for bounds in groups.to_pylist():
        group = source[bounds["start"] : bounds["stop"]]
        shared = {name: group[name][0] for name in COLUMNS if len(set(group[name])) == 1}
        shared["others"] = group["others"][0]  # or a date that differs would blank every cell
        for number, text in enumerate(_pieces("\n".join(group["text"]), unit, size), 1):
            joined.append(shared | {"id": f"{group['id'][0]}+{number}", "text": text})
    return with_texts(pa.Table.from_pylist(joined, SCHEMA), [row["text"] for row in joined])


def join_texts(documents: Dataset, unit: str, size: int, num_proc: int) -> Dataset:
    """`unit` is "author", "word" or "sentence". Whatever does not fill a last piece is removed."""
    # Rows that differ in any of these are never joined, so that no piece straddles a split or two L1s.
    names = ["author", "label", "corpus", "split"] + ([] if unit == "author" else ["domain"])
    keys = [column_codes(documents, name)[0] for name in names]
    if (keys[0] < 0).all():
        raise InputError("Texts cannot be joined by author, because the data has none. Pass --author-column.")
    order = np.lexsort(keys[::-1])
    starts = keys[0][order] < 0
    for key in keys:
        starts[1:] |= np.diff(key[order]) != 0
    bounds = sorted({0, *np.flatnonzero(starts).tolist(), len(order)})
    groups = Dataset.from_dict({"start": bounds[:-1], "stop": bounds[1:]})
    step = partial(_join_groups, source=documents.select(order), unit=unit, size=size)
    joined = run_map(groups, step, num_proc, _GROUPS_PER_BATCH)
    if not len(joined):
        raise InputError(f"No author has {size:,} {unit}s to join. Ask for shorter pieces.")
    left = max(column_array(documents, "words").sum() - column_array(joined, "words").sum(), 0)
    each = unit if unit == "author" else f"{size:,} {unit}s"
    made = f"Joined {len(documents):,} texts into {len(joined):,}, one per {each}"
    log.info(f"{made}; removed {left:,} words that were left over.")
    return joined


def listed(names: Iterable[str], most: int = 10) -> str:
    """Some of the names, for a message. A label can be a whole essay, where columns have shifted."""
    names = list(names)
    shown = ", ".join(printable(name if len(name) <= 60 else f"{name[:57]}...") for name in names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown
