"""MERLIN: exam texts by learners of German, Italian and Czech. Each language is a corpus of its own."""

from collections.abc import Iterator
from typing import ClassVar

from nativelang.core.errors import InputError
from nativelang.core.labels import LANGUAGES, normalise_label
from nativelang.dataset_scripts.builder import CorpusBuilder, Row
from nativelang.readers.streams import read_text

# Sibling folders such as plain/german hold the same texts without their headers.
_FILES = r"(?:meta_ltext/|(?<!plain/)(?<!_THs/)){}/[^/]+\.txt"


class Merlin(CorpusBuilder):
    corpus = "merlin"
    layouts: ClassVar = {name: _FILES.format(name) for name in ("german", "italian", "czech")}
    expected = "meta_ltext/<german, italian or czech>/*.txt"

    def documents(self) -> Iterator[Row]:
        for file in self.files:
            top, marker, text = read_text(file).partition("Learner text:")
            if not marker:
                raise InputError(f"{file} has no line 'Learner text:'. Give MERLIN's meta_ltext folder.")
            pairs = (line.partition(":") for line in top.split("\n"))
            header = {name.rstrip(" "): value.strip(" ") for name, colon, value in pairs if colon}
            label = normalise_label(header.get("Mother tongue", ""))
            if label not in LANGUAGES:
                self.skipped["text(s) whose L1 is not reported, 'other' or not one language"] += 1
                continue
            yield {
                "id": file.stem,
                "text": text.strip(),
                "label": label,
                "author": header.get("Author ID", file.stem),
                "prompt": header.get("Task", "").rpartition("ID:")[2].strip() or None,
                "proficiency": header.get("Overall CEFR rating"),
            }
