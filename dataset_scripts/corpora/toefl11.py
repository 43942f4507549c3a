"""TOEFL11, as the LDC released it, or as the shared tasks of 2013 and 2017 did."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from nativelang.core.errors import InputError
from nativelang.core.labels import LANGUAGES, normalise_label
from nativelang.dataset_scripts.builder import CorpusBuilder, Row
from nativelang.dataset_scripts.locations import split_in
from nativelang.readers.streams import read_lines, read_text

_ESSAY_FOLDERS = {"ldc": "responses", "2013": r"NLI_2013_\w+_Data", "2017": r"essays/(train|dev|test)"}


class Toefl11(CorpusBuilder):
    corpus = "toefl11"
    layouts: ClassVar = {
        "ldc": r"text/index(-training|-dev|-test)?\.csv",
        "2013": r"NLI_2013_\w+_Data/[^/]+\.csv",
        "2017": r"labels/(train|dev|test)/labels\.\1\.csv",
    }
    companions = r"(original|tokenized)/\d+\.txt"
    variants = ("tokenized",)
    expected = "data/text/index.csv, NLI_2013_Training_Data/, or data/labels/train/labels.train.csv"

    def documents(self) -> Iterator[Row]:
        essays, listed = self._essays(), self._listed()
        has_splits = any(row.get("split") for row in listed.values())
        if missing := sorted(listed.keys() - essays.keys()):
            raise InputError(
                f"{self.source} lacks {len(missing):,} of its listed essays, such as {missing[0]}.txt. "
                "Unpack the release again."
            )
        for name, file in essays.items():
            row = listed.get(name, {})
            # In the shared tasks an essay's folder is its split. Their test essays may have no labels.
            split = row.get("split") if self.layout == "ldc" else split_in(file.parent.parent.name)
            if self.layout == "ldc" and (not row or (has_splits and not split)):
                self.skipped["essay(s) that the indexes do not list"] += 1
                continue
            yield row | {"id": name, "author": name, "text": read_text(file), "split": split}

    def _essays(self) -> dict[str, Path]:
        pattern = re.compile(f"/{_ESSAY_FOLDERS[self.layout]}/{self.companions}$")
        files = [file for file in self.files if pattern.search(file.as_posix())]
        # One form for all, or else the form would give the split away.
        everyone = {file.stem for file in files}
        forms = ["tokenized"] if "tokenized" in self.chosen else ["original", "tokenized"]
        found = [{file.stem: file for file in files if file.parent.name == form} for form in forms]
        return next((essays for essays in found if essays.keys() == everyone), max(found, key=len))

    def _listed(self) -> dict[str, Row]:
        listed: dict[str, Row] = {}
        for index in (file for file in self.files if file.suffix == ".csv"):
            for cells in csv.reader(read_lines(index), skipinitialspace=True):
                name = cells[0].strip().removesuffix(".txt") if cells else ""
                if name.isdigit():
                    row = listed.setdefault(name, {})
                    row |= _fields(cells[1:])
                    row["split"] = split_in(index.name) or row.get("split")
        return listed


def _fields(cells: list[str]) -> Row:
    """Cells are known by their look, since a test index has the score where the others have the L1."""
    row: Row = {}
    for cell in map(str.strip, cells):
        if re.fullmatch(r"P\d", cell):
            row["prompt"] = cell  # in 2017 the essay's prompt follows the speech prompt
        elif cell.lower() in ("low", "medium", "high"):
            row["proficiency"] = cell.lower()
        elif normalise_label(cell) in LANGUAGES:
            row["label"] = cell
    return row
