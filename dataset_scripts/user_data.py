"""Builders for data with no fixed layout: users' files, exported folders and Hub datasets."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import datasets
import yaml

from nativelang.core.errors import InputError, first_line, suggest
from nativelang.core.limits import MAX_CHARACTERS
from nativelang.core.progress import log, progress_bars
from nativelang.core.readers import Columns, Record, read_records
from nativelang.core.readers.columns import header_key
from nativelang.core.readers.folders import walk
from nativelang.core.readers.objects import object_table
from nativelang.core.readers.records import corpus_name, table_files, table_records
from nativelang.core.readers.sheets import arrow_rows
from nativelang.core.readers.streams import read_text
from nativelang.core.storage.files import read_json
from nativelang.core.storage.hub import Reference, reading
from nativelang.dataset_scripts.builder import DocumentBuilder, Row
from nativelang.dataset_scripts.cache import files_digest
from nativelang.dataset_scripts.corpora.catalog import find_corpus
from nativelang.dataset_scripts.locations import EXPORT_FORMAT, EXPORT_MANIFEST, split_name
from nativelang.dataset_scripts.synthetic import CORPUS as SYNTHETIC


def _own_name(path: Path) -> str:
    """What a user's rows are called. A file named voice.csv must not take on VOICE's terms and credit."""
    name = corpus_name(path)
    return f"{name} (own data)" if find_corpus(name) or name == SYNTHETIC else name


def _split_column(cells: Mapping[str, str]) -> str | None:
    """The column that gives each row's split, going by a first row."""
    return next((name for name in cells if header_key(name) == "split" and split_name(cells[name])), None)


class _TableBuilder(DocumentBuilder):
    strict: bool  # whether a row that cannot be read is refused; if not, it is an empty text

    def _row(self, record: Record, split: str | None, id_prefix: str) -> Row:
        document = record.document
        if record.problem:
            if self.strict:
                raise InputError(record.problem)
            self.skipped["text(s) of rows that cannot be read. They stay as empty rows"] += 1
        if self.strict and len(document["text"] or "") > MAX_CHARACTERS:
            raise InputError(
                f"{self.source}: text {document['id']} has over {MAX_CHARACTERS:,} characters. "
                "Split or remove it."
            )
        return document | {
            "split": split and (split_name(split) or split),
            "id": f"{id_prefix}{document['id']}",
        }


class UserFiles(_TableBuilder):
    """Tables and folders of texts, each with its split."""

    def __init__(
        self,
        source: str,
        parts: list[tuple[str | None, Path]],
        columns: Columns,
        labelled: bool,
        strict: bool,
    ) -> None:
        self.parts, self.columns, self.labelled, self.strict = parts, columns, labelled, strict
        roots = [path.absolute() for _, path in parts]
        files = [file for root in roots for file in (walk(root) if root.is_dir() else [root])]
        super().__init__(source, source, parts, columns, labelled, strict, files_digest(files))

    def rows(self) -> Iterator[Row]:
        root = Path(self.source)
        for split, path in self.parts:
            # Row numbers and file names start again in each part.
            prefix = f"{path.relative_to(root).as_posix()}/" if len(self.parts) > 1 else ""
            by_file_name = path.is_dir() and not table_files(path)
            for number, record in enumerate(read_records(path, self.columns, self.labelled, _own_name(root))):
                if not number and (column := None if split else _split_column(record.cells)):
                    log.info("%s: reading the splits from %r.", path, column)
                own = (record.cells.get(column, "").strip() or "blank") if column else split
                yield self._row(record, own, prefix if record.numbered or by_file_name else "")

    def load(self) -> datasets.Dataset:
        documents = super().load()
        if not self.was_built:
            next(self.rows())  # the reader says once more which columns it took
        return documents


def _choose_config(names: list[str], default: str | None, wanted: str | None, source: str) -> str:
    if wanted is not None and wanted not in names:
        raise InputError(f"{source} has no config {wanted!r}. {suggest(wanted, names)}")
    if chosen := wanted or default or (names[0] if len(names) == 1 else None):
        return chosen
    raise InputError(f"{source} has several configs: {', '.join(names)}. Choose one with --data-config.")


def card_parts(folder: Path, config: str | None) -> list[tuple[str | None, Path]]:
    """The files of one config, as the folder's dataset card lists them."""
    card = folder / "README.md"
    if (folder / EXPORT_MANIFEST).exists():
        read_json(folder / EXPORT_MANIFEST, EXPORT_FORMAT)  # refuses a newer format
    try:
        configs = {
            entry["config_name"]: entry
            for entry in yaml.safe_load(read_text(card).split("---\n")[1])["configs"]
        }
        default = next(
            (name for name, entry in configs.items() if entry.get("default") or name == "default"), None
        )
        listed: Any = configs[_choose_config(list(configs), default, config, str(folder))]["data_files"]
        entries = [listed] if isinstance(listed, str) else listed
        parts: list[tuple[str | None, Path]] = []
        for entry in entries:
            split, patterns = ("train", entry) if isinstance(entry, str) else (entry["split"], entry["path"])
            for pattern in [patterns] if isinstance(patterns, str) else patterns:
                if not (files := sorted(folder.glob(pattern))):
                    raise InputError(
                        f"{folder} lacks {pattern}, which its card lists. Copy or export it again."
                    )
                parts += [(split, file) for file in files]
    except (yaml.YAMLError, LookupError, TypeError, NotImplementedError) as error:
        raise InputError(
            f"{card} has a damaged list of configs ({first_line(error)}). Restore it."
        ) from error
    return parts


class HubDataset(_TableBuilder):
    def __init__(
        self, reference: Reference, config: str | None, columns: Columns, labelled: bool, strict: bool
    ) -> None:
        self.name_on_hub, self.columns, self.labelled, self.strict = (
            reference.repo_id,
            columns,
            labelled,
            strict,
        )
        try:
            with reading(reference, "dataset"), progress_bars(True):
                self.parts = datasets.load_dataset(reference.repo_id, config, revision=reference.revision)
        except InputError:
            raise
        except (OSError, ValueError, RuntimeError, datasets.exceptions.DatasetsError) as error:
            raise InputError(
                f"{reference} is no file or folder, and did not load from the Hub ({first_line(error)}). "
                "Check the name, --data-config, your connection and your login."
            ) from error
        files = [Path(file["filename"]) for part in self.parts.values() for file in part.cache_files]
        super().__init__(str(reference), reference, columns, labelled, strict, files_digest(files))

    def rows(self) -> Iterator[Row]:
        for split, part in self.parts.items():
            names = {name: kind.names for name, kind in part.features.items() if hasattr(kind, "names")}
            table = object_table(arrow_rows(part.with_format("arrow").iter(1000), names))
            source = f"{self.source} ({split})"
            for record in table_records(table, self.columns, self.labelled, source, self.name_on_hub):
                prefix = f"{split}/" if record.numbered and len(self.parts) > 1 else ""
                yield self._row(record, split, prefix)
