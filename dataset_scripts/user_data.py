"""Builders for data with no fixed layout: users' files, exported folders and Hub datasets."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import datasets
import yaml
from datasets.data_files import sanitize_patterns
from huggingface_hub import metadata_load

from nativelang.core import InputError, first_line, log, suggest
from nativelang.core.documents import CONTEXT_FIELDS
from nativelang.core.labels import MODEL_LABELLED, tidy
from nativelang.core.limits import MAX_CHARACTERS
from nativelang.core.progress import progress_bars
from nativelang.dataset_scripts.builder import Document, DocumentBuilder
from nativelang.dataset_scripts.cache import files_digest
from nativelang.dataset_scripts.corpora.catalog import find_corpus
from nativelang.dataset_scripts.locations import EXPORT_FORMAT, EXPORT_MANIFEST, InMemory, Parts, split_name
from nativelang.dataset_scripts.synthetic import CORPUS as SYNTHETIC
from nativelang.readers import Columns, Record, read_records
from nativelang.readers.columns import header_key, is_predicted, peek
from nativelang.readers.folders import walk
from nativelang.readers.memory import memory_table
from nativelang.readers.records import table_files, table_records
from nativelang.readers.streams import PACKED_SUFFIXES, damaged
from nativelang.storage.files import read_json
from nativelang.storage.hub import Reference, hub_errors_explained

_LEAST_AGREEING = 0.9  # of the rows that repeat a value; a writer has one L1, apart from slips
_FEWEST_PER_L1 = 5  # a column with fewer values is more likely one of classes or countries
_LEAST_REPEATING = 0.2  # of the rows; a date or a mark repeats now and then by chance
_ROWS_SEARCHED = 50_000


def _is_read_as(field: str, name: str, records: Iterable[Record]) -> bool:
    return all(tidy(record.cells.get(name, "")) == record.document[field] for record in records)


def _author_score(name: str, records: Sequence[Record], known: Collection[str]) -> int:
    """A score for a column as that of the authors: it holds `known` names, or repeats with one L1."""
    labels_of: dict[str, Counter] = defaultdict(Counter)
    for record in records:
        if cell := tidy(record.cells.get(name, "")).casefold():
            labels_of[cell][record.document["label"]] += 1
    repeats = sum(labels.total() - 1 for labels in labels_of.values())
    agreeing = sum(max(labels.values()) - 1 for labels in labels_of.values())
    if agreeing < _LEAST_AGREEING * repeats or any(_is_read_as(one, name, records) for one in CONTEXT_FIELDS):
        return 0
    if named := len(labels_of.keys() & known):
        return len(records) + named  # which outweighs any guess
    l1s = len({record.document["label"] for record in records})
    is_likely = len(labels_of) >= _FEWEST_PER_L1 * l1s and repeats >= _LEAST_REPEATING * len(records)
    return len(labels_of) if l1s > 1 and repeats and (is_likely or _is_read_as("id", name, records)) else 0


def find_writer_column(records: Sequence[Record], known: Collection[str]) -> str | None:
    """The header of the writers among some first rows, if any. `known` are names in small letters."""
    if any(record.document["author"] for record in records):
        return None
    # A row that was pasted twice repeats all its cells, and shows nothing.
    distinct = [*{record.document["text"]: record for record in records if not record.problem}.values()]
    headers = dict.fromkeys(name for record in distinct for name in record.cells)
    scores = {name: _author_score(name, distinct, known) for name in headers}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else None


def own_name(path: Path) -> str:
    """The corpus name of a user's file. A file named voice.csv must not get VOICE's terms and credit."""
    if path.is_dir():
        name = (path.name if path.name.strip(".") else path.resolve().name) or "texts"
    else:
        name = (Path(path.stem) if path.suffix.lower() in PACKED_SUFFIXES else path).stem
    return f"{name} (own data)" if find_corpus(name) or name == SYNTHETIC else name


class _TableBuilder(DocumentBuilder):
    """`strict` refuses a row that cannot be read. Without it, the row is an empty text."""

    def __init__(self, source: str, columns: Columns, labelled: bool, strict: bool, *inputs: object) -> None:
        self.columns, self.labelled, self.strict = columns, labelled, strict
        self._author_column: str | None = None
        super().__init__(source, source, columns, labelled, strict, *inputs)

    def load(self) -> datasets.Dataset:
        documents = super().load()
        if not self.was_built:
            next(self.rows())  # the reader says once more which columns it took
        return documents

    def _rows(self, records: Iterator[Record], split: str | None) -> Iterator[tuple[Record, Document]]:
        """Each record with its row. The first cells may show a column of authors, or of splits."""
        finds_authors = self.strict and self.columns.author is None and not self._author_column
        head, records = peek(records, _ROWS_SEARCHED if finds_authors else 1, lambda record: record.cells)
        if finds_authors and (found := find_writer_column(head, set(self.columns.writers))):
            self._author_column = found
            undo = "To undo that, pass --author-column ''."
            log.info("%s: reading author from %r, going by its cells. %s", self.source, found, undo)
        first = head[0].cells if head and not split else {}
        split_column = next((n for n in first if header_key(n) == "split" and split_name(first[n])), None)
        if split_column:
            log.info("%s: reading the splits from %r.", self.source, split_column)
        for record in records:
            row = record.document
            self._check(record)
            if is_predicted(record.cells, self.columns):
                row["corpus"] = str(row["corpus"]).removesuffix(MODEL_LABELLED) + MODEL_LABELLED
                if self.labelled and not row["label"]:
                    self.skipped[f"row(s) that got no label from predict, as {record.cells['status']}"] += 1
                    continue
            if self._author_column and not row["author"]:
                row["author"] = tidy(record.cells.get(self._author_column, "")) or None
            if split_column:
                split = record.cells.get(split_column, "").strip() or "blank"
            yield record, row | {"split": split and (split_name(split) or split)}

    def _check(self, record: Record) -> None:
        if record.problem and self.strict:
            raise InputError(record.problem)
        if record.problem:
            self.skipped["text(s) of rows that cannot be read. They stay as empty rows"] += 1
        if self.strict and len(record.document["text"] or "") > MAX_CHARACTERS:
            cause = f"text {record.document['id']} has over {MAX_CHARACTERS:,} characters"
            raise InputError(f"{self.source}: {cause}. Split or remove it.")


class UserFiles(_TableBuilder):
    """Tables and folders of texts, each with its split."""

    def __init__(self, source: str, parts: Parts, columns: Columns, labelled: bool, strict: bool) -> None:
        self.parts = parts
        roots = [path.absolute() for _, path in parts]
        files = [file for root in roots for file in (walk(root) if root.is_dir() else [root])]
        super().__init__(source, columns, labelled, strict, parts, files_digest(files))

    def rows(self) -> Iterator[Document]:
        root = Path(self.source)
        for split, path in self.parts:
            # Row numbers and file names start again in each part.
            prefix = f"{path.relative_to(root).as_posix()}/" if len(self.parts) > 1 else ""
            by_file_name = path.is_dir() and not table_files(path)
            records = read_records(path, self.columns, self.labelled, own_name(root))
            for record, row in self._rows(records, split):
                yield row | {"id": f"{prefix}{row['id']}"} if record.numbered or by_file_name else row


def card_parts(folder: Path, config: str | None) -> Parts:
    """The files of one config, as the folder's dataset card lists them."""
    card = folder / "README.md"
    if (folder / EXPORT_MANIFEST).exists():
        read_json(folder / EXPORT_MANIFEST, EXPORT_FORMAT)  # refuses a newer format
    try:
        configs = {entry["config_name"]: entry for entry in metadata_load(card)["configs"]}  # type: ignore[index]
        defaults = [name for name, entry in configs.items() if entry.get("default") or name == "default"]
        chosen = [config] if config else defaults[:1] or list(configs)
        if len(chosen) > 1:
            raise InputError(f"{folder} has several configs: {', '.join(chosen)}. Choose with --data-config.")
        if chosen[0] not in configs:
            raise InputError(f"{folder} has no config {config!r}. {suggest(chosen[0], configs)}")
        parts: Parts = []
        for split, patterns in sanitize_patterns(configs[chosen[0]]["data_files"]).items():
            for pattern in patterns:
                if not (files := sorted(folder.glob(pattern))):
                    raise InputError(f"{folder} lacks {pattern}, which its card lists. Copy it again.")
                parts += [(split, file) for file in files]
    except InputError:
        raise
    except (yaml.YAMLError, ValueError, LookupError, TypeError, NotImplementedError) as error:
        raise damaged(card, error) from error
    return parts


def hub_tables(reference: Reference, config: str | None) -> InMemory:
    """A Hub dataset's splits."""
    try:
        with hub_errors_explained(reference, "dataset"), progress_bars(True):
            parts = datasets.load_dataset(reference.repo_id, config, revision=reference.revision)
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, datasets.exceptions.DatasetsError) as error:
        raise InputError(
            f"{reference} is no file or folder, and did not load from the Hub ({first_line(error)}). "
            "Check the name, --data-config, your connection and your login."
        ) from error
    files = [Path(file["filename"]) for part in parts.values() for file in part.cache_files]
    return InMemory(str(reference), parts, reference.repo_id, files_digest(files))


class UserTables(_TableBuilder):
    """DataFrames, Datasets and the like, each with its split."""

    def __init__(self, tables: InMemory, columns: Columns, labelled: bool, strict: bool) -> None:
        self.parts, cells = tables.parts, hashlib.sha256()
        # Every cell is read, since a DataFrame changes in place and a Dataset's fingerprint can go stale.
        for split, part in () if tables.digest else self.parts.items():
            for row in memory_table(part).rows:
                cells.update(repr((split, row.cells)).encode())
        digest = tables.digest or cells.hexdigest()
        # Documents are known by corpus and id, and row 1 of one DataFrame is not row 1 of another.
        self.corpus = tables.corpus or f"table-{digest[:8]}"
        super().__init__(tables.name, columns, labelled, strict, digest)

    def rows(self) -> Iterator[Document]:
        said: set[str] = set()
        for split, part in self.parts.items():
            table = memory_table(part)
            table.source = f"{self.source} ({split})" if split else self.source
            table.prefix = f"{split}/" if len(self.parts) > 1 else ""
            if self.strict and not split and len(table.header) > 1:  # as in a CSV file, a blank row is no row
                table.rows = (r for r in table.rows if r.problem or any(map(str.strip, r.cells.values())))
            records = table_records(table, self.columns, self.labelled, self.corpus, said)
            yield from (row for _, row in self._rows(records, split))
