"""The base classes of builders: finding a release's files, caching by content, and counting skipped rows.

A builder writes one table: the document's fields, `split` where the release has splits, and `others`.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import datasets
import pyarrow as pa

from nativelang.core import InputError, log, suggest, track
from nativelang.core.documents import FIELDS
from nativelang.core.labels import normalise_label
from nativelang.core.limits import MAX_CHARACTERS
from nativelang.core.progress import progress_bars
from nativelang.dataset_scripts.archives import is_archive, unpack
from nativelang.dataset_scripts.cache import checked_entry, files_digest, fingerprint
from nativelang.dataset_scripts.corpora.catalog import Corpus
from nativelang.readers import Columns, Record, read_records
from nativelang.readers.documents import read_document
from nativelang.readers.folders import walk
from nativelang.readers.streams import damaged, without_surrogates
from nativelang.storage.cache import cache_folder

Document = dict[str, str | None]

COLUMNS = (*FIELDS, "split", "others")
SCHEMA = pa.schema([(name, pa.string()) for name in COLUMNS])
_BATCH_ROWS, _BATCH_CHARACTERS = 10_000, 8_000_000


def _table(rows: list[Document]) -> pa.Table:
    try:
        return pa.Table.from_pylist(rows, SCHEMA)
    except UnicodeEncodeError:
        return _table(
            [{name: cell and without_surrogates(cell) for name, cell in row.items()} for row in rows]
        )


def _ending(files: list[Path], pattern: str) -> list[Path]:
    compiled = re.compile(f"/(?:{pattern})$")
    return [file for file in files if compiled.search(file.as_posix())]


class DocumentBuilder(datasets.ArrowBasedBuilder):
    """Streams `rows` into an Arrow file. `inputs` must cover everything that the rows depend on."""

    def __init__(self, source: str, *inputs: object) -> None:
        self.source = source
        self.skipped: Counter[str] = Counter()  # by a reason that completes "skipped 3 ..."
        self.was_built = False
        digest = fingerprint(type(self).__name__, *inputs)
        super().__init__(cache_dir=str(cache_folder("datasets")), hash=digest)

    def rows(self) -> Iterator[Document]:
        raise NotImplementedError

    def usual_join(self, protocol: str | None) -> tuple[str, int] | None:
        """The unit and size that an author's rows are joined into, unless the user asks for others."""
        return None

    def load(self) -> datasets.Dataset:
        """The rows, built or from the cache. Either way, it says what was skipped."""
        try:
            with checked_entry(Path(self.cache_dir)), progress_bars(False):
                self.download_and_prepare()
        except datasets.exceptions.DatasetGenerationError as error:
            raise (error.__cause__ if isinstance(error.__cause__, InputError) else error) from None
        for skipped in self.info.description.splitlines():
            log.warning("%s: skipped %s.", self.source, skipped)
        return self.as_dataset(split="documents")

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(features=datasets.Features.from_arrow_schema(SCHEMA))

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator("documents")]

    def _generate_tables(self) -> Iterator[tuple[int, pa.Table]]:
        batch: list[Document] = []
        number = size = 0
        for row in track(self.rows(), f"Reading {self.source}"):
            if len(batch) >= _BATCH_ROWS or size >= _BATCH_CHARACTERS:
                yield number, _table(batch)
                batch, number, size = [], number + 1, 0
            batch.append(row)
            size += len(row["text"] or "")
        skipped = [f"{count:,} {reason}" for reason, count in self.skipped.items()]
        if not batch:
            causes = "".join(f" Skipped {rows}." for rows in skipped)
            raise InputError(f"{self.source} holds no texts.{causes} Check that it is whole.")
        yield number, _table(batch)
        self.info.description = "\n".join(skipped)  # which `datasets` caches with the rows
        self.was_built = True


class CorpusBuilder(DocumentBuilder):
    """A published corpus. `path` is the release's folder, a parent of it, or its archive."""

    def __init__(self, corpus: Corpus, path: Path, config: str | None, columns: Columns) -> None:
        self.corpus, self.columns = corpus, columns
        self.chosen = {word.strip().lower() for word in (config or "").split(",") if word.strip()}
        known = [*corpus.layouts, *corpus.variants]
        if unknown := min(self.chosen.difference(known), default=None):
            raise InputError(f"{corpus.name} has no --data-config {unknown!r}. {suggest(unknown, known)}")
        self.layout, self.files = self._find(path)
        source = f"{corpus.name}:{path}"
        super().__init__(source, self.layout, sorted(self.chosen), self.columns, files_digest(self.files))

    def documents(self) -> Iterator[Document]:
        """The corpus's rows, from `self.files`. Labels may be codes, and authors need no prefix."""
        raise NotImplementedError

    def records(self, file: Path, labelled: bool = True, **headers: Any) -> Iterator[Record]:
        """A table's records. `headers` are fields of `Columns`, and replace those that the user named."""
        for record in read_records(file, replace(self.columns, **headers), labelled):
            if record.problem:  # in a release, this means a damaged copy
                raise InputError(record.problem)
            yield record

    def text_of(self, file: Path) -> str:
        return read_document(file, self.columns.encoding)

    def only_file(self) -> Path:
        if len(self.files) > 1:
            raise InputError(
                f"{self.source} holds both {self.files[0]} and {self.files[1]}. Name one of them."
            )
        return self.files[0]

    def rows(self) -> Iterator[Document]:
        prefix, name_of = self.corpus.author_prefix or self.corpus.name, cache(normalise_label)
        try:
            for row in self.documents():
                if len(row["text"] or "") > MAX_CHARACTERS:
                    self.skipped[f"text(s) of over {MAX_CHARACTERS:,} characters"] += 1
                    continue
                label, author = row.get("label"), row.get("author")
                row["label"] = name_of(label) if label else None
                row["author"] = f"{prefix}:{author}" if author else None
                row["corpus"] = self.corpus.name
                yield row
        except (csv.Error, RecursionError) as error:
            raise damaged(self.source, error) from error

    def _find(self, path: Path) -> tuple[str, list[Path]]:
        corpus = self.corpus
        remedy = f"Expected {corpus.expected}. Get it {corpus.source}."
        if not path.exists():
            raise InputError(f"{path} does not exist. {remedy}")
        root = unpack(path) if path.is_file() and is_archive(path) else path.resolve()
        files = list(walk(root)) if root.is_dir() else [root]
        found = {}
        for layout in [name for name in corpus.layouts if name in self.chosen] or corpus.layouts:
            if matches := _ending(files, corpus.layouts[layout]):
                found[layout] = matches
        if len(found) > 1:
            raise InputError(
                f"{path} holds several parts of {corpus.title}: {', '.join(found)}. "
                f"Choose one, as in --data-config {next(iter(found))}, or give its own folder."
            )
        if found:
            layout, matches = found.popitem()
            return layout, matches + (_ending(files, corpus.companions) if corpus.companions else [])
        if corpus.takes_any_file and root.is_file():
            return next(iter(corpus.layouts)), files
        word = re.split(r"[\d-]", corpus.name)[0]
        packed = [file for file in files if is_archive(file) and word in file.name.lower()]
        if len(packed) == 1 and path.is_dir():
            return self._find(packed[0])
        raise InputError(f"{path} does not hold {corpus.title}. {remedy}")


def read_xml(path: Path) -> ElementTree.Element:
    """A file's root element, with no namespaces on its tags."""
    try:
        root = ElementTree.fromstring(path.read_bytes())
    except (ElementTree.ParseError, LookupError, ValueError) as error:  # or its encoding is unknown
        raise damaged(path, error) from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def text_without(element: ElementTree.Element, dropped: Collection[str], filler: str = "") -> str:
    """An element's text, with `filler` in place of each subtree whose tag is `dropped`."""

    def parts(parent: ElementTree.Element) -> Iterator[str]:
        yield parent.text or ""
        for child in parent:
            yield from [filler] if child.tag in dropped else parts(child)
            yield child.tail or ""

    # Double spaces would show where the markup stood.
    return " ".join("".join(parts(element)).split())
