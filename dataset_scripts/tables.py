"""Builders for data with no fixed layout: users' files, exported folders and Hub datasets."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import datasets
import yaml

from nativelang.core.errors import InputError, first_line, suggest
from nativelang.core.hub import Reference, reading
from nativelang.core.limits import MAX_CHARACTERS
from nativelang.core.readers import Columns, Record, read_records
from nativelang.core.readers.folders import walk
from nativelang.core.readers.objects import object_table
from nativelang.core.readers.records import corpus_name, table_records
from nativelang.core.readers.sheets import arrow_rows
from nativelang.core.readers.streams import read_text
from nativelang.core.storage import read_json
from nativelang.dataset_scripts.base import DocumentBuilder, Row
from nativelang.dataset_scripts.cache import files_digest, progress_bars
from nativelang.dataset_scripts.locations import EXPORT_FORMAT, EXPORT_MANIFEST, split_name


def _row(record: Record, split: str | None, strict: bool, id_prefix: str) -> Row:
    document = record.document
    if strict and record.problem:
        raise InputError(record.problem)
    if strict and len(document["text"] or "") > MAX_CHARACTERS:
        raise InputError(f"Text {document['id']} has over {MAX_CHARACTERS:,} characters. Split or remove it.")
    return document | {"split": split, "id": f"{id_prefix}{document['id']}"}


class UserFiles(DocumentBuilder):
    """Tables and folders of texts, each with its split. Unless `strict`, a bad row is an empty text."""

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
        super().__init__(source, parts, columns, labelled, strict, files_digest(files))

    def rows(self) -> Iterator[Row]:
        whole = corpus_name(Path(self.source))
        for split, path in self.parts:
            for record in read_records(path, self.columns, self.labelled):
                # Row numbers and file names start again in each part.
                repeats = len(self.parts) > 1 and (record.numbered or path.is_dir())
                row = _row(record, split, self.strict, f"{path.name}/" if repeats else "")
                if split and row["corpus"] == corpus_name(path):
                    row["corpus"] = whole  # and not "train"
                yield row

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
                parts += [(split_name(split) or split, file) for file in files]
    except (yaml.YAMLError, LookupError, TypeError, NotImplementedError) as error:
        raise InputError(
            f"{card} has a damaged list of configs ({first_line(error)}). Restore it."
        ) from error
    return parts


class HubDataset(DocumentBuilder):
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
            with reading(reference, "dataset"), progress_bars(sys.stderr.isatty()):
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
                yield _row(record, split_name(split) or split, self.strict, prefix)
